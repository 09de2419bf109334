// The panel that follows the cursor, and draws the value under it.
import * as vscode from 'vscode';
import type { Lanes } from './lanes';
import type { Server } from './server';

function page(webview: vscode.Webview, root: vscode.Uri): string {
  const file = (...path: string[]) => webview.asWebviewUri(vscode.Uri.joinPath(root, ...path)).toString();
  const policy = `default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource}`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="${policy}">
  <link rel="stylesheet" href="${file('media', 'panel.css')}">
</head>
<body>
  <header><code id="title"></code><label><input id="heat" type="checkbox" checked> Heat map</label></header>
  <table id="grid"></table>
  <p id="lane" aria-live="polite"></p>
  <p id="note">Put the cursor on a value.</p>
  <script src="${file('out', 'panel.js')}"></script>
</body>
</html>`;
}

export class Inspector implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private editor: vscode.TextEditor | undefined;
  private latest = 0;
  private readonly subscription = vscode.window.onDidChangeTextEditorSelection((e) => this.follow(e.textEditor));

  constructor(
    private readonly root: vscode.Uri,
    private readonly server: Server,
  ) {}

  open(): void {
    if (!this.panel) {
      const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
      const options = { enableScripts: true, localResourceRoots: [this.root] };
      this.panel = vscode.window.createWebviewPanel('vectorLsp.lanes', 'Lanes', place, options);
      this.panel.webview.html = page(this.panel.webview, this.root);
      // The page says so whenever it has loaded, which it does again each time it comes into view.
      this.panel.webview.onDidReceiveMessage(() => this.follow(this.editor));
      this.panel.onDidDispose(() => (this.panel = undefined));
    }
    this.panel.reveal(undefined, true);
    void this.follow(vscode.window.activeTextEditor);
  }

  dispose(): void {
    this.subscription.dispose();
    this.panel?.dispose();
  }

  private async follow(editor: vscode.TextEditor | undefined): Promise<void> {
    if (!this.panel || editor?.document.languageId !== 'mlir') {
      return;
    }
    this.editor = editor;
    const request = ++this.latest;
    const { line, character } = editor.selection.active;
    const lanes = await this.server.execute<Lanes>('vectorLsp.lanes', editor.document.uri.toString(), line, character);
    if (request === this.latest) {
      await this.panel?.webview.postMessage(lanes);
    }
  }
}
