/** The result of the server's `vectorLsp.lanes` command. Lists are in row-major order. */
export interface Lanes {
  name: string;
  type: string;
  shape: number[];
  /** Null where the value does not follow from constants. */
  values: string[] | null;
  /** Null unless the op only moves data. */
  sources: string[] | null;
  note: string;
}
