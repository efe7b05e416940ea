// What a page and a viewer promise each other.
import type { Edits } from "./tools/edits.js";

/** In a source's own pixels, or its tracks' unit. */
export type Point = [number, number];
/** Left, top, width and height. */
export type Box = [number, number, number, number];
export type Modifiers = { shiftKey?: boolean; ctrlKey?: boolean; metaKey?: boolean };

export interface Label {
  value: string;
  title: string;
  colour: string;
}

export interface Place {
  source: string;
  x: number;
  y: number;
  frame?: number | null;
}

export interface Labelled {
  key: string;
  label: string;
}

export interface Finding extends Place, Labelled {
  measurements: Record<string, boolean | number | string | null>;
  thumbnail?: string;
  isAdded?: boolean;
}

/** `analysis.core.result.View`. Its settings are the `ViewerSettings` of the analysis's `report/viewer.py`. */
export interface View<Settings> {
  source: string;
  files: Record<string, string>;
  settings: Settings;
}

export interface Host {
  url(path: string): string;
  /** A file of the result, or the bytes from `start` for `length`. Rejects with words for users. */
  load(path: string, part?: { start: number; length: number; signal?: AbortSignal }): Promise<Response>;
  labels: Label[];
  /** With its correction, if it has one. */
  labelOf(finding: Labelled): Label;
  isCorrected(finding: { key: string }): boolean;
  isExcluded(finding: { key: string }): boolean;
  /** The findings that reviewers added to this source. */
  added(): Finding[];
  /** A click: it adds a finding at `place` while the reviewer is adding, and otherwise selects `keyThere()`. */
  pick(place: Place | null, keyThere: () => string | null | undefined, modifiers: Modifiers): void;
  select(key: string | null | undefined, modifiers?: Modifiers): void;
  edits: Edits;
  /** For the toolbar. */
  sourceChoice: HTMLElement;
  sources: number;
}

export interface Viewer {
  /** `focus` is a finding to bring into view. */
  showSelection(keys: Set<string>, focus: Finding | null): void;
  /** After corrections. */
  refresh(): void;
  /** Controls for the one selected finding, which stand under its measurements. */
  controlsFor?(finding: Finding): Node[];
  destroy(): void;
}

/** What `report/viewer.js` exports as `mount`, in each analysis. */
export type Mount<Settings> = (root: HTMLElement, view: View<Settings>, host: Host) => Promise<Viewer>;
