// The results of the server's commands, as far as the pages draw them. docs/server.md has all keys.

export interface Operand {
  name: string;
  element: string;
  copies: number;
  /** By slot. */
  registers: string[];
  /** By block, row and column. */
  cells: [lane: number, slot: number][][][];
}

export interface Layout {
  instruction: string;
  lanes: number;
  operands: Operand[];
}

export interface ThreadRow {
  number: number;
  id: number[];
  /** Null if the thread does not run the op. */
  values: string[] | null;
}

export interface LastWrite {
  thread: number;
  wave: number;
  block: number[];
  line: number;
}

/** Its line and its choice count from 0. */
export interface Picker {
  kind: 'block' | 'wave' | 'trip';
  line: number;
  chosen: number;
  count: number;
}

/** Of `vectorLsp.lanes`. Lists are in row-major order. */
export interface Lanes {
  name: string;
  type: string;
  shape: number[];
  /** Null where the value is not known. */
  values: string[] | null;
  /** Null unless the op only moves data. */
  sources: string[] | null;
  masked: boolean[] | null;
  note: string;
  layout: Layout | null;
  /** Set for a value that differs between threads. */
  threads: ThreadRow[] | null;
  buffer: { origin: number[]; writers: (LastWrite | null)[] } | null;
  pickers: Picker[];
}

/** Of `vectorLsp.access`. Lines count from 1. */
export interface Access {
  target: string;
  line: number;
  advice: Remark[];
}

export type ToInspector =
  | { kind: 'busy' }
  | { kind: 'message'; text: string }
  | { kind: 'lanes'; lanes: Lanes }
  | { kind: 'access'; access: Access | null };

export type FromInspector = Picker;

export interface Hit {
  lane: number;
  address: number;
  /** Only the lanes of one group compete for banks. */
  group: number;
  slots: number[];
}

export interface Picture {
  unit: 'bank' | 'cache line';
  slots: number;
  hits: Hit[];
}

export interface Remark {
  severity: 'error' | 'warning' | 'info';
  message: string;
  line: number;
  /** An older server sends neither of these. */
  also?: [line: number, column: number][];
  picture?: Picture | null;
}

export interface Instruction {
  text: string;
  encoding: string;
  explanation: string;
  line: number | null;
  label: string | null;
}

export interface CompiledFunction {
  name: string;
  kernel: boolean;
  line: number;
  end_line: number;
  instructions: Instruction[];
  summary: [name: string, value: string][];
  advice: Remark[];
  overview: { sentences: string[] } | null;
}

/** Of `vectorLsp.assembly`. Lines count from 1. */
export interface Assembly {
  description: string;
  functions: CompiledFunction[];
  errors: Remark[];
  notes: Remark[];
}

export type ToPreview =
  | { kind: 'choice'; targets: string[]; target: string; wave: boolean }
  | { kind: 'busy' }
  | { kind: 'message'; text: string }
  | { kind: 'code'; assembly: Assembly; sources: Record<number, string> }
  | { kind: 'cursor'; line: number };

export type FromPreview =
  | { kind: 'choose'; target: string; wave: boolean }
  | { kind: 'point'; line: number | null }
  | { kind: 'go'; line: number };
