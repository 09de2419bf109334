// Starts vector-dap, and shows the state of a stopped run in the editor.
import { basename, dirname, join } from 'node:path';
import * as vscode from 'vscode';
import { findServer } from './locate';
import type { Lanes } from './results';

const TYPE = 'vector-dap';
const VALUE = /%[\w$.-]+(#\d+)?/;
const DEFINED = /%[\w$.-]+(?=(,\s*%[\w$.-]+)*\s*=|:\s)/g;

function launchOf(uri: vscode.Uri, line: number): vscode.DebugConfiguration {
  return { type: TYPE, request: 'launch', name: basename(uri.fsPath), program: uri.fsPath, line: line + 1, samples: true };
}

function stoppedFrame(): vscode.DebugStackFrame | undefined {
  const item = vscode.debug.activeStackItem;
  return item instanceof vscode.DebugStackFrame && item.session.type === TYPE ? item : undefined;
}

/** Puts a Debug lens after each Run lens. */
export function withDebugLenses(lenses: vscode.CodeLens[] | null | undefined): vscode.CodeLens[] {
  return (lenses ?? []).flatMap((lens) =>
    lens.command?.command === 'vectorLsp.run'
      ? [lens, new vscode.CodeLens(lens.range, { ...lens.command, title: 'Debug', command: 'vectorLsp.debug' })]
      : [lens],
  );
}

/** The value under the cursor, if a stopped run has it. */
export async function stoppedLanes({ document, selection }: vscode.TextEditor): Promise<Lanes | undefined> {
  const frame = stoppedFrame();
  const word = document.getWordRangeAtPosition(selection.active, VALUE);
  if (!frame || !word || frame.session.configuration.program !== document.uri.fsPath) {
    return undefined;
  }
  const request = frame.session.customRequest('vectorLsp/lanes', { name: document.getText(word), frameId: frame.frameId });
  return request.then((lanes) => lanes as Lanes | undefined, () => undefined);
}

/** Each value that is defined up to the stop, in its function. The editor looks each up among the variables. */
function inlineValues(document: vscode.TextDocument, view: vscode.Range, stop: vscode.Range): vscode.InlineValue[] {
  const found: vscode.InlineValue[] = [];
  const seen = new Set<string>();
  for (let line = stop.start.line; line >= view.start.line; line--) {
    const { text, range } = document.lineAt(line);
    for (const [name] of text.replace(/\/\/.*/, '').matchAll(DEFINED)) {
      if (!seen.has(name)) {
        seen.add(name);
        found.push(new vscode.InlineValueVariableLookup(range, name));
      }
    }
    if (/^\s*[\w.]+\.func\b/.test(text)) {
      break;
    }
  }
  return found;
}

export function registerDebugging(context: vscode.ExtensionContext, onStop: () => void): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.debug.registerDebugAdapterDescriptorFactory(TYPE, {
      async createDebugAdapterDescriptor({ workspaceFolder }) {
        const server = await findServer(context);
        if (!server) {
          throw new Error('vector-lsp is not installed.');
        }
        const adapter = join(dirname(server), process.platform === 'win32' ? `${TYPE}.exe` : TYPE);
        return new vscode.DebugAdapterExecutable(adapter, [], { cwd: workspaceFolder?.uri.fsPath });
      },
    }),
    vscode.debug.registerDebugConfigurationProvider(TYPE, {
      // F5 without a launch.json gives an empty configuration.
      resolveDebugConfiguration(_, given) {
        const editor = vscode.window.activeTextEditor;
        return given.request || !editor ? given : { ...given, ...launchOf(editor.document.uri, editor.selection.active.line) };
      },
    }),
    vscode.commands.registerCommand('vectorLsp.debug', (uri: string, line: number) => {
      const file = vscode.Uri.parse(uri);
      const stopOnEntry = !vscode.debug.breakpoints.some((each) => each.enabled);
      return vscode.debug.startDebugging(vscode.workspace.getWorkspaceFolder(file), { ...launchOf(file, line), stopOnEntry });
    }),
    vscode.languages.registerEvaluatableExpressionProvider('mlir', {
      provideEvaluatableExpression(document, position) {
        const word = document.getWordRangeAtPosition(position, VALUE);
        return word && new vscode.EvaluatableExpression(word);
      },
    }),
    vscode.languages.registerInlineValuesProvider('mlir', {
      provideInlineValues: (document, view, { stoppedLocation }) => inlineValues(document, view, stoppedLocation),
    }),
    vscode.debug.onDidChangeActiveStackItem(onStop),
  );
}
