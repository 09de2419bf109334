import * as vscode from 'vscode';
import { registerDebugging } from './debugging';
import { Inspector } from './inspector';
import { nameOf } from './panel';
import { Preview } from './preview';
import { Server } from './server';

let server: Server | undefined;

/** Holds the file that is being edited against another open one. */
async function compareWith(running: Server): Promise<void> {
  const own = vscode.window.activeTextEditor?.document;
  // A tab that has not been looked at since a reload has no document yet.
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs.map((tab) => tab.input));
  const opened = await Promise.allSettled(
    tabs.filter((input) => input instanceof vscode.TabInputText).map(({ uri }) => vscode.workspace.openTextDocument(uri)),
  );
  const documents = new Set(opened.flatMap((each) => (each.status === 'fulfilled' ? [each.value] : [])));
  const choices = [...documents]
    .filter((document) => document.languageId === 'mlir' && document !== own)
    .map((each) => ({ label: nameOf(each), description: vscode.workspace.asRelativePath(each.uri), uri: each.uri }));
  if (own?.languageId !== 'mlir' || !choices.length) {
    void vscode.window.showInformationMessage('Open two MLIR files, and go to the one from before the change.');
    return;
  }
  const other = await vscode.window.showQuickPick(choices, { placeHolder: `What has ${nameOf(own)} become?` });
  if (other) {
    await running.run('vectorLsp.compare', [own.uri.toString(), other.uri.toString()]);
  }
}

export function activate(context: vscode.ExtensionContext): void {
  const started: Server = (server = new Server(context, {
    changed: () => [inspector, preview].forEach((panel) => panel.reload()),
    showPreview: (uri, line) => preview.openAt(uri, line),
  }));
  const preview = new Preview(context.extensionUri, started);
  const inspector = new Inspector(context.extensionUri, started);
  context.subscriptions.push(
    started,
    inspector,
    preview,
    registerDebugging(context, () => inspector.reload()),
    vscode.commands.registerCommand('vectorLsp.restart', () => started.restart()),
    vscode.commands.registerCommand('vectorLsp.showLog', () => started.log.show()),
    vscode.commands.registerCommand('vectorLsp.inspectLanes', () => inspector.open()),
    vscode.commands.registerCommand('vectorLsp.openPreview', () => preview.open()),
    vscode.commands.registerCommand('vectorLsp.runFunction', () => {
      const editor = vscode.window.activeTextEditor;
      return editor && started.run('vectorLsp.run', [editor.document.uri.toString(), editor.selection.active.line]);
    }),
    vscode.commands.registerCommand('vectorLsp.compareWith', () => compareWith(started)),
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
