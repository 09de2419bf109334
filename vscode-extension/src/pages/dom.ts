// All that comes from the user's file gets into a page through here, as text and never as markup.

declare function acquireVsCodeApi(): { postMessage(message: unknown): void };

export const editor = acquireVsCodeApi();

export const byId = <T extends HTMLElement = HTMLElement>(id: string) => document.getElementById(id) as T;

export function add<K extends keyof HTMLElementTagNameMap>(parent: Node, tag: K, text = '', classes = '') {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = classes;
  return element;
}
