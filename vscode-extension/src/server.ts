// Keeps the language server running, and shows its state.
import * as vscode from 'vscode';
import { CancellationToken, ExecuteCommandRequest, LanguageClient, State } from 'vscode-languageclient/node';
import { withDebugLenses } from './debugging';
import { findServer, installServer } from './locate';

const NAME = 'vector-lsp';

/** The commands that may take long, with what is said meanwhile. */
const SLOW: Record<string, string> = {
  'vectorLsp.run': 'Running',
  'vectorLsp.bisect': 'Comparing the passes',
  'vectorLsp.compare': 'Comparing',
};

export interface Events {
  /** It has started or stopped, or shows another block or trip. */
  changed(): void;
  showPreview(uri: string, line: number): void;
}

export class Server implements vscode.Disposable {
  readonly log = vscode.window.createOutputChannel(NAME, { log: true });
  private readonly results = vscode.window.createOutputChannel(`${NAME} results`);
  private readonly status = vscode.window.createStatusBarItem('vectorLsp.status', vscode.StatusBarAlignment.Right);
  private client: LanguageClient | undefined;
  private queue = Promise.resolve();

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly events: Events,
  ) {
    this.status.name = NAME;
  }

  /** Restarts wait for each other, so that two servers never run at once. */
  restart(): Promise<void> {
    this.queue = this.queue
      .then(() => this.stop())
      .then(() => this.start())
      .catch((error: unknown) => this.fail('could not start', error));
    return this.queue;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    if (client?.isRunning()) {
      await client.stop();
    }
  }

  async execute<T>(command: string, parameters: unknown[], token = CancellationToken.None): Promise<T | null> {
    if (!this.client?.isRunning()) {
      throw new Error(`${NAME} is not running.`);
    }
    return this.client.sendRequest<T>(ExecuteCommandRequest.method, { command, arguments: parameters }, token);
  }

  /** The server shows the result. */
  async run(command: string, parameters: unknown[]): Promise<void> {
    const progress = { location: vscode.ProgressLocation.Notification, title: SLOW[command], cancellable: true };
    await vscode.window.withProgress(progress, (_, token) =>
      this.execute(command, parameters, token).catch((error: unknown) => {
        if (!token.isCancellationRequested) {
          throw error;
        }
      }),
    );
  }

  dispose(): void {
    this.status.dispose();
    this.log.dispose();
    this.results.dispose();
  }

  /** A result goes below the editors, and any other file into the source's column, so that no panel is covered. */
  private async showDocument(uri: vscode.Uri, selection: vscode.Range | undefined): Promise<void> {
    if (uri.path.endsWith('.txt') && !selection) {
      this.results.replace(new TextDecoder().decode(await vscode.workspace.fs.readFile(uri)));
      this.results.show(true);
      return;
    }
    const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
    const source = editors.find((editor) => editor?.document.languageId === 'mlir');
    await vscode.window.showTextDocument(uri, { viewColumn: source?.viewColumn, selection, preview: false });
  }

  private show(icon: string, state: string, command: string): void {
    Object.assign(this.status, { text: `$(${icon}) ${NAME}`, tooltip: `${NAME} ${state}`, command });
    this.status.show();
  }

  private fail(what: string, error: unknown): void {
    const reason = error instanceof Error ? error.message : String(error);
    this.show('error', `${what}; click to try again`, 'vectorLsp.restart');
    // A notification turns Markdown links into buttons.
    void vscode.window.showErrorMessage(`${NAME} ${what}: ${reason.replaceAll('](', '] (')}`);
  }

  private async start(): Promise<void> {
    const command = await findServer(this.context);
    if (!command) {
      this.show('warning', 'is not installed; click to install it', 'vectorLsp.restart');
      void this.offerInstall();
      return;
    }
    this.show('sync~spin', 'is starting', 'vectorLsp.showLog');
    const client: LanguageClient = new LanguageClient('vectorLsp', NAME, { command, args: ['--stdio'] }, {
      documentSelector: [{ language: 'mlir' }],
      outputChannel: this.log,
      initializationOptions: () => vscode.workspace.getConfiguration('vectorLsp'),
      synchronize: { configurationSection: 'vectorLsp' },
      middleware: {
        provideCodeLenses: async (document, token, next) => withDebugLenses(await next(document, token)),
        // Those of the code lenses.
        executeCommand: async (name, parameters, next): Promise<unknown> => {
          const [uri, line] = parameters as [string, number];
          if (name === 'vectorLsp.showPreview') {
            return this.events.showPreview(uri, line);
          }
          const result: unknown = await (name in SLOW ? this.run(name, parameters) : next(name, parameters));
          if (name === 'vectorLsp.choose') {
            this.events.changed();
          }
          return result;
        },
        window: {
          showDocument: async ({ uri, selection }) => {
            await this.showDocument(vscode.Uri.parse(uri), client.protocol2CodeConverter.asRange(selection));
            return { success: true };
          },
        },
      },
    });
    this.client = client;
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Running) {
        this.show('check', `is running: ${command}`, 'vectorLsp.showLog');
        // The client restarts a server that has died. Its start is over once the server has the open documents.
        client.start().then(() => this.events.changed(), () => undefined);
      } else if (newState === State.Stopped) {
        this.show('error', 'has stopped; click to restart it', 'vectorLsp.restart');
        this.events.changed();
      }
    });
    await client.start();
  }

  private async offerInstall(): Promise<void> {
    const question = `No ${NAME} server was found. Install the bundled one into this extension's storage?`;
    if (!(await vscode.window.showInformationMessage(question, 'Install'))) {
      return;
    }
    try {
      const progress = { location: vscode.ProgressLocation.Notification, title: `Installing ${NAME}` };
      await vscode.window.withProgress(progress, () => installServer(this.context));
      await this.restart();
    } catch (error) {
      this.fail('could not be installed', error);
    }
  }
}
