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

export abstract class Panel<Incoming, Outgoing> implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private timer: NodeJS.Timeout | undefined;
  private request: vscode.CancellationTokenSource | undefined;
  protected editor: vscode.TextEditor | undefined;
  protected readonly subscriptions = [
    vscode.window.onDidChangeActiveTextEditor((editor) => this.follow(editor)),
    vscode.window.onDidChangeTextEditorSelection((change) => this.follow(change.textEditor)),
    vscode.workspace.onDidChangeTextDocument((change) => change.document === this.editor?.document && this.follow()),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration('vectorLsp') && this.reload()),
  ];

  constructor(
    private readonly root: vscode.Uri,
    private readonly page: Page,
  ) {}

  open(): void {
    if (!this.panel) {
      const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
      const options = { enableScripts: true, localResourceRoots: [this.root] };
      this.panel = vscode.window.createWebviewPanel(`vectorLsp.${this.page.name}`, this.page.title, place, options);
      this.panel.webview.html = html(this.panel.webview, this.root, this.page);
      // The page says that it is ready whenever it has loaded, which it does again each time it comes into view.
      this.panel.webview.onDidReceiveMessage((message: Incoming | 'ready') =>
        message === 'ready' ? this.reload() : this.receive(message),
      );
      this.panel.onDidDispose(() => {
        this.panel = undefined;
        this.request?.cancel();
        this.closed();
      });
    }
    this.panel.reveal(undefined, true);
    this.follow(vscode.window.activeTextEditor);
  }

  /** Draws all anew. */
  reload(): void {
    this.follow();
  }

  dispose(): void {
    this.subscriptions.forEach((each) => void each.dispose());
    this.panel?.dispose();
  }

  protected abstract update(editor: vscode.TextEditor): Promise<void>;

  protected receive(message: Incoming): void {
    void message;
  }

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

  private follow(editor = this.editor): void {
    if (editor?.document.languageId === 'mlir') {
      this.editor = editor;
      clearTimeout(this.timer);
      this.timer = setTimeout(() => void (this.panel?.visible && this.update(editor)), DELAY_MS);
    }
  }
}
