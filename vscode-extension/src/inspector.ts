// The panel that draws the value under the cursor.
import * as vscode from 'vscode';
import { Panel } from './panel';
import type { Lanes } from './results';
import type { Server } from './server';

const BODY = `
  <header><code id="title"></code><label id="switch" hidden><input id="heat" type="checkbox" checked> Heat map</label></header>
  <p id="lane" aria-live="polite"></p>
  <table id="grid"></table>
  <p id="note">Put the cursor on a value.</p>
  <div id="layouts"></div>`;

export class Inspector extends Panel<never, Lanes | null> {
  constructor(
    root: vscode.Uri,
    private readonly server: Server,
  ) {
    super(root, { name: 'lanes', title: 'Lanes', body: BODY });
  }

  protected async update(editor: vscode.TextEditor): Promise<void> {
    const token = this.newRequest();
    const { line, character } = editor.selection.active;
    const parameters = [editor.document.uri.toString(), line, character];
    const lanes = await this.server.execute<Lanes>('vectorLsp.lanes', parameters, token).catch(() => null);
    if (!token.isCancellationRequested) {
      this.send(lanes);
    }
  }
}
