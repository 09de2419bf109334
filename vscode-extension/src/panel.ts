// A page beside the source that follows the cursor.
import * as vscode from 'vscode';

// A panel hears of an edit before the server does, and must not ask about the old text.
const DELAY_MS = 40;

export interface Page {
  /** Of its script in `out/pages`. */
  name: string;
  title: string;
  body: string;
}

function html(webview: vscode.Webview, root: vscode.Uri, page: Page): string {
  const file = (...path: string[]) => webview.asWebviewUri(vscode.Uri.joinPath(root, ...path)).toString();
  const policy = `default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource}`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="${policy}">
  <link rel="stylesheet" href="${file('media', `${page.name}.css`)}">
</head>
<body>
  ${page.body}
  <script src="${file('out', 'pages', `${page.name}.js`)}"></script>
</body>
</html>`;
}

const isMlir = (editor: vscode.TextEditor | undefined) => editor?.document.languageId === 'mlir';

export const nameOf = (document: vscode.TextDocument) => document.uri.path.split('/').at(-1) ?? '';

export abstract class Panel<Incoming, Outgoing> implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private timer: NodeJS.Timeout | undefined;
  private request: vscode.CancellationTokenSource | undefined;
  protected editor: vscode.TextEditor | undefined;
  protected readonly subscriptions = [
    vscode.window.onDidChangeActiveTextEditor(() => this.follow()),
    vscode.window.onDidChangeVisibleTextEditors(() => this.follow()),
    vscode.window.onDidChangeTextEditorSelection((change) => isMlir(change.textEditor) && this.follow()),
    vscode.workspace.onDidChangeTextDocument((change) => change.document === this.editor?.document && this.follow()),
    // Also when a document's language changes.
    vscode.workspace.onDidOpenTextDocument(() => this.follow()),
    vscode.workspace.onDidCloseTextDocument((document) => document === this.editor?.document && this.reload()),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration('vectorLsp') && this.reload()),
  ];

  constructor(
    private readonly root: vscode.Uri,
    private readonly page: Page,
  ) {
    this.subscriptions.push(
      vscode.window.registerWebviewPanelSerializer(`vectorLsp.${page.name}`, {
        deserializeWebviewPanel: (panel) => Promise.resolve(this.adopt(panel)),
      }),
    );
  }

  open(): void {
    if (!this.panel) {
      const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
      this.adopt(vscode.window.createWebviewPanel(`vectorLsp.${this.page.name}`, this.page.title, place));
    }
    this.panel?.reveal(undefined, true);
    this.follow();
  }

  /** Draws all anew. */
  reload(): void {
    this.follow();
  }

  /** The panel stays, so that the editor can bring it back after a reload. */
  dispose(): void {
    clearTimeout(this.timer);
    this.subscriptions.forEach((each) => void each.dispose());
  }

  protected abstract update(editor: vscode.TextEditor): Promise<void>;

  /** Empties the page, since no MLIR file is in view. */
  protected abstract clear(text: string): void;

  protected abstract receive(message: Incoming): void;

  protected closed(): void {}

  protected send(message: Outgoing): void {
    void this.panel?.webview.postMessage(message);
  }

  /** Cancels the request before. */
  protected newRequest(): vscode.CancellationToken {
    this.request?.cancel();
    this.request = new vscode.CancellationTokenSource();
    return this.request.token;
  }

  /** Takes a new panel, or one from before a reload of the window. */
  private adopt(panel: vscode.WebviewPanel): void {
    this.panel?.dispose();
    this.panel = panel;
    panel.webview.options = { enableScripts: true, localResourceRoots: [this.root] };
    panel.webview.html = html(panel.webview, this.root, this.page);
    // The page says that it is ready whenever it has loaded, which it does again each time it comes into view.
    panel.webview.onDidReceiveMessage((message: Incoming | 'ready') =>
      message === 'ready' ? this.reload() : this.receive(message),
    );
    panel.onDidDispose(() => {
      if (this.panel === panel) {
        this.panel = undefined;
        this.request?.cancel();
        this.closed();
      }
    });
  }

  private follow(): void {
    const { activeTextEditor: active, visibleTextEditors: visible } = vscode.window;
    const last = visible.find((each) => each.document === this.editor?.document);
    this.editor = [active, last, ...visible].find(isMlir);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.draw(), DELAY_MS);
  }

  private draw(): void {
    if (!this.panel) {
      return;
    }
    this.panel.title = this.editor ? `${this.page.title}: ${nameOf(this.editor.document)}` : this.page.title;
    if (!this.editor) {
      this.request?.cancel();
      this.clear('No MLIR file is in view.');
    } else if (this.panel.visible) {
      void this.update(this.editor);
    }
  }
}
