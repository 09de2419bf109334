// Keeps the language server running, and shows its state.
import * as vscode from 'vscode';
import { LanguageClient, State } from 'vscode-languageclient/node';
import { findServer, installServer } from './locate';

const NAME = 'vector-lsp';

export interface Events {
  started(): void;
  showPreview(uri: string, line: number): void;
}

export class Server implements vscode.Disposable {
  readonly log = vscode.window.createOutputChannel(NAME, { log: true });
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

  async execute<T>(command: string, parameters: unknown[], token: vscode.CancellationToken): Promise<T | null> {
    if (!this.client?.isRunning()) {
      throw new Error(`${NAME} is not running.`);
    }
    return this.client.sendRequest<T>('workspace/executeCommand', { command, arguments: parameters }, token);
  }

  /** The server shows the result. */
  async run(uri: string, line: number): Promise<void> {
    const progress = { location: vscode.ProgressLocation.Notification, title: 'Running', cancellable: true };
    await vscode.window.withProgress(progress, (_, token) =>
      this.execute('vectorLsp.run', [uri, line], token).catch((error: unknown) => {
        if (!token.isCancellationRequested) {
          throw error;
        }
      }),
    );
  }

  dispose(): void {
    this.status.dispose();
    this.log.dispose();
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
    this.client = new LanguageClient('vectorLsp', NAME, { command, args: ['--stdio'] }, {
      documentSelector: [{ language: 'mlir' }],
      outputChannel: this.log,
      initializationOptions: () => vscode.workspace.getConfiguration('vectorLsp'),
      synchronize: { configurationSection: 'vectorLsp' },
      middleware: {
        // Those of the code lenses.
        executeCommand: (name, parameters, next): unknown => {
          const [uri, line] = parameters as [string, number];
          if (name === 'vectorLsp.showPreview') {
            return this.events.showPreview(uri, line);
          }
          return name === 'vectorLsp.run' ? this.run(uri, line) : next(name, parameters);
        },
        window: {
          showDocument: async ({ uri }) => {
            const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
            await vscode.window.showTextDocument(vscode.Uri.parse(uri), place);
            return { success: true };
          },
        },
      },
    });
    this.client.onDidChangeState(({ newState }) => {
      if (newState === State.Running) {
        this.show('check', `is running: ${command}`, 'vectorLsp.showLog');
      } else if (newState === State.Stopped) {
        this.show('error', 'has stopped; click to restart it', 'vectorLsp.restart');
      }
    });
    await this.client.start();
    this.events.started();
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
