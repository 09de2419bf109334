// eslint-disable-next-line @typescript-eslint/no-require-imports
const vscode = require('vscode');

exports.activate = () => {
  const server = vscode.workspace.getConfiguration('mlir').get('server_path');
  const diagnostics = vscode.languages.createDiagnosticCollection('mlir');
  const remark = new vscode.Diagnostic(new vscode.Range(9, 0, 9, 9), 'a remark', vscode.DiagnosticSeverity.Information);
  const report = (document) => document.languageId === 'mlir' && diagnostics.set(document.uri, [remark]);
  vscode.workspace.textDocuments.forEach(report);
  vscode.workspace.onDidOpenTextDocument(report);
  vscode.commands.registerCommand('mlir.restart', () => {});
  vscode.languages.registerHoverProvider('mlir', { provideHover: () => new vscode.Hover(`the neighbour runs ${server}`) });
};
