// Finds the server, or installs the one that the extension carries.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import * as vscode from 'vscode';

const IS_WINDOWS = process.platform === 'win32';
const SERVER = IS_WINDOWS ? 'vector-lsp.exe' : 'vector-lsp';
const SCRIPTS = IS_WINDOWS ? 'Scripts' : 'bin';

interface PythonApi {
  environments: { getActiveEnvironmentPath(): { path: string } };
}

/** The interpreter that the Python extension has chosen. A workspace can choose it, so that must be trusted. */
async function chosenPython(): Promise<string | undefined> {
  const python = vscode.workspace.isTrusted && vscode.extensions.getExtension<PythonApi>('ms-python.python');
  return python ? (await python.activate()).environments.getActiveEnvironmentPath().path : undefined;
}

/** One for each version of the extension, so that an update brings its own server. */
function ownEnvironment(context: vscode.ExtensionContext): string {
  const { version } = context.extension.packageJSON as { version: string };
  return join(context.globalStorageUri.fsPath, `server-${version}`);
}

export async function findServer(context: vscode.ExtensionContext): Promise<string | undefined> {
  const configured = vscode.workspace.getConfiguration('vectorLsp').get<string>('serverPath');
  if (configured) {
    return configured;
  }
  const python = await chosenPython();
  const folders = [
    ...(python ? [dirname(python)] : []),
    ...(process.env.PATH ?? '').split(delimiter).filter(Boolean),
    join(ownEnvironment(context), SCRIPTS),
  ];
  return folders.map((folder) => join(folder, SERVER)).find((path) => existsSync(path));
}

/** Rejects with `advice` and the program's last words. */
function run(program: string, parameters: string[], advice: string): Promise<void> {
  return new Promise((resolve, reject) => {
    execFile(program, parameters, (error, _, stderr) => {
      if (error) {
        reject(new Error(`${advice} (${stderr.trim().split('\n').pop() || error.message})`));
      } else {
        resolve();
      }
    });
  });
}

export async function installServer(context: vscode.ExtensionContext): Promise<void> {
  const python = (await chosenPython()) ?? (IS_WINDOWS ? 'python' : 'python3');
  const environment = ownEnvironment(context);
  const bundled = context.asAbsolutePath('bundled');
  const wheels = readdirSync(bundled).map((name) => join(bundled, name));
  const versionCheck = 'import sys; sys.exit(sys.version if sys.version_info < (3, 11) else 0)';
  await run(python, ['-I', '-c', versionCheck], 'Python 3.11 or newer is needed');
  await run(python, ['-I', '-m', 'venv', environment], "Python's venv module is needed");
  await run(
    join(environment, SCRIPTS, 'python'),
    ['-I', '-m', 'pip', 'install', '--disable-pip-version-check', ...wheels],
    'pip must reach a package index, and the extension must be built for this platform',
  );
}
