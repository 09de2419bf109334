import * as vscode from 'vscode';
import { Inspector } from './inspector';
import { Server } from './server';

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const started = (server = new Server(context));
  const inspector = new Inspector(context.extensionUri, started);
  context.subscriptions.push(
    started,
    inspector,
    vscode.commands.registerCommand('vectorLsp.restart', () => started.restart()),
    vscode.commands.registerCommand('vectorLsp.showLog', () => started.log.show()),
    vscode.commands.registerCommand('vectorLsp.inspectLanes', () => inspector.open()),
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
