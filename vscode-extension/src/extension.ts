import * as vscode from 'vscode';
import { Inspector } from './inspector';
import { Preview } from './preview';
import { Server } from './server';

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const started: Server = (server = new Server(context, {
    started: () => [inspector, preview].forEach((panel) => panel.reload()),
    showPreview: (uri, line) => preview.openAt(uri, line),
  }));
  const preview = new Preview(context.extensionUri, started);
  const inspector = new Inspector(context.extensionUri, started);
  context.subscriptions.push(
    started,
    inspector,
    preview,
    vscode.commands.registerCommand('vectorLsp.restart', () => started.restart()),
    vscode.commands.registerCommand('vectorLsp.showLog', () => started.log.show()),
    vscode.commands.registerCommand('vectorLsp.inspectLanes', () => inspector.open()),
    vscode.commands.registerCommand('vectorLsp.openPreview', () => preview.open()),
    vscode.commands.registerCommand('vectorLsp.runFunction', () => {
      const editor = vscode.window.activeTextEditor;
      return editor && started.run(editor.document.uri.toString(), editor.selection.active.line);
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(() => started.restart()),
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration('vectorLsp.serverPath') && started.restart(),
    ),
  );
  void started.restart();
}

export function deactivate(): Promise<void> | undefined {
  return server?.stop();
}
