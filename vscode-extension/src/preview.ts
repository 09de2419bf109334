// The panel with the AMDGPU code of the function under the cursor, linked to the source by line.
import * as vscode from 'vscode';
import { contributes } from '../package.json';
import { Panel } from './panel';
import type { Assembly, FromPreview, ToPreview } from './results';
import type { Server } from './server';

const TARGETS = contributes.configuration.properties['vectorLsp.target'].enum;
const LONGEST_LINE = 200;
const BODY = `
  <header>
    <select id="target" aria-label="Target"></select>
    <label><input id="wave" type="checkbox"> Whole wave</label>
    <label><input id="explain" type="checkbox" checked> Explain</label>
    <span id="busy" role="status"></span>
  </header>
  <main id="code"></main>`;

function choice(): { target: string; wave: boolean } {
  const settings = vscode.workspace.getConfiguration('vectorLsp');
  return { target: settings.get('target', ''), wave: settings.get('wave', false) };
}

/** Where the setting is made already, since a workspace's value would hide the user's. */
async function choose(key: string, value: unknown): Promise<void> {
  const settings = vscode.workspace.getConfiguration('vectorLsp');
  if (settings.get(key) !== value) {
    await settings.update(key, value, settings.inspect(key)?.workspaceValue === undefined);
  }
}

export class Preview extends Panel<FromPreview, ToPreview> {
  private readonly pointed = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor('editor.hoverHighlightBackground'),
  });
  /** The text that the page is for, and the lines that need no new request. */
  private shown: { document: vscode.TextDocument; version: number; lines: Set<number> } | undefined;
  /** A line of the last function, from 0. The page stays with it while the cursor is in no other. */
  private kept: { document: vscode.TextDocument; line: number } | undefined;

  constructor(
    root: vscode.Uri,
    private readonly server: Server,
  ) {
    super(root, { name: 'assembly', title: 'AMDGPU', body: BODY });
    this.subscriptions.push(this.pointed, vscode.workspace.onDidChangeTextDocument((change) => this.moveKept(change)));
  }

  override reload(): void {
    this.shown = undefined;
    this.send({ kind: 'choice', targets: TARGETS, ...choice() });
    super.reload();
  }

  /** For a code lens, which may be far from the cursor. */
  openAt(uri: string, line: number): void {
    const editor = vscode.window.visibleTextEditors.find((each) => each.document.uri.toString() === uri);
    if (editor) {
      editor.selection = new vscode.Selection(line, 0, line, 0);
    }
    this.open();
  }

  protected async update(editor: vscode.TextEditor): Promise<void> {
    const { document } = editor;
    const { version } = document;
    const line = editor.selection.active.line + 1;
    if (this.shown?.document !== document || this.shown.version !== version || !this.shown.lines.has(line)) {
      const shown = (this.shown = { document, version, lines: new Set([line]) });
      const token = this.newRequest();
      const { target, wave } = choice();
      this.send({ kind: 'busy' });
      const compile = (at: number) =>
        this.server
          .execute<Assembly>('vectorLsp.assembly', [document.uri.toString(), at, target, wave], token)
          .catch((error: Error) => error.message);
      let asked = line - 1;
      let assembly = await compile(asked);
      if (assembly === null && this.kept?.document === document && !token.isCancellationRequested) {
        assembly = await compile((asked = this.kept.line));
      }
      if (token.isCancellationRequested) {
        return;
      }
      if (assembly === null || typeof assembly === 'string') {
        this.send({ kind: 'message', text: assembly ?? 'Put the cursor in a function.' });
        return;
      }
      this.kept = { document, line: (assembly.functions[0]?.line ?? asked + 1) - 1 };
      this.drawCode(document, assembly, shown.lines);
    }
    this.send({ kind: 'cursor', line: editor.selection.active.line + 1 });
  }

  protected clear(text: string): void {
    this.shown = undefined;
    this.send({ kind: 'message', text });
  }

  protected receive(message: FromPreview): void {
    const editor = vscode.window.visibleTextEditors.find((each) => each.document === this.editor?.document);
    if (message.kind === 'choose') {
      void choose('target', message.target).then(() => choose('wave', message.wave));
    } else if (message.kind === 'point') {
      const lines = message.line === null ? [] : [message.line - 1];
      editor?.setDecorations(this.pointed, lines.map((line) => new vscode.Range(line, 0, line, 0)));
    } else if (editor && message.line <= editor.document.lineCount) {
      const line = editor.document.lineAt(message.line - 1);
      const start = new vscode.Position(line.lineNumber, line.firstNonWhitespaceCharacterIndex);
      void vscode.window.showTextDocument(editor.document, {
        viewColumn: editor.viewColumn,
        selection: new vscode.Range(start, start),
      });
    }
  }

  protected override closed(): void {
    this.receive({ kind: 'point', line: null });
  }

  private moveKept({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    for (const { range, text } of contentChanges) {
      if (this.kept?.document === document && range.end.isBeforeOrEqual(new vscode.Position(this.kept.line, 0))) {
        this.kept.line += text.split('\n').length - 1 - (range.end.line - range.start.line);
      }
    }
  }

  private drawCode(document: vscode.TextDocument, assembly: Assembly, covered: Set<number>): void {
    const sources: Record<number, string> = {};
    for (const compiled of assembly.functions) {
      for (let line = compiled.line; line <= compiled.end_line; line++) {
        covered.add(line);
      }
      // Those of what was inlined too, so that following one of them keeps this function in the page.
      for (const { line } of compiled.instructions) {
        if (line && line <= document.lineCount) {
          sources[line] ??= document.lineAt(line - 1).text.trim().slice(0, LONGEST_LINE);
          covered.add(line);
        }
      }
    }
    this.send({ kind: 'code', assembly, sources });
  }
}
