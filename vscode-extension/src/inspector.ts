// The panel that draws the value, and the access to memory, under the cursor.
import * as vscode from 'vscode';
import { stoppedLanes } from './debugging';
import { Panel } from './panel';
import type { Access, FromInspector, Lanes, ToInspector } from './results';
import type { Server } from './server';

const BODY = `
  <header>
    <code id="title"></code>
    <label id="switch" hidden><input id="heat" type="checkbox" checked> Heat map</label>
    <label id="by-writer" hidden><input id="writers" type="checkbox" checked> Last writers</label>
  </header>
  <div id="pickers"></div>
  <p id="note"></p>
  <p id="lane" aria-live="polite"></p>
  <div id="scroller"><table id="grid"></table></div>
  <div id="layouts"></div>
  <div id="access"></div>`;

export class Inspector extends Panel<FromInspector, ToInspector> {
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
    this.send({ kind: 'busy' });
    const lanes = (await stoppedLanes(editor)) ?? await this.server
      .execute<Lanes>('vectorLsp.lanes', parameters, token)
      .catch((error: Error) => error.message);
    if (token.isCancellationRequested) {
      return;
    }
    if (lanes === null || typeof lanes === 'string') {
      this.clear(lanes ?? 'Put the cursor on a value, or on a load or store of a kernel.');
    } else {
      this.send({ kind: 'lanes', lanes });
    }
    // An older server lacks the command.
    const access = await this.server.execute<Access>('vectorLsp.access', parameters, token).catch(() => null);
    if (!token.isCancellationRequested) {
      this.send({ kind: 'access', access });
    }
  }

  protected clear(text: string): void {
    this.send({ kind: 'message', text });
  }

  protected receive({ line, kind, chosen }: FromInspector): void {
    const uri = this.editor?.document.uri.toString();
    const reload = () => this.reload();
    void this.server.execute('vectorLsp.choose', [uri, line, kind, chosen]).then(reload, reload);
  }
}
