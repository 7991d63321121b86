// Calls to the public API. Addresses are relative, so the page also works under a proxy's prefix.

import { askForKey, storedKey } from "./key.js";

export class Problem extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** A path under /v1 whose inserted parts are escaped: path`trees/${id}`. */
export const path = (parts, ...values) => "v1/" + String.raw(parts, ...values.map(encodeURIComponent));

export function withQuery(address, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return search.size ? `${address}?${search}` : address;
}

/** The response, or a Problem in the server's own words. If a key is wanted, it asks for one and tries again. */
export async function request(method, address, { query, json, body, signal } = {}) {
  for (;;) {
    const key = storedKey();
    const headers = {
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(json && { "Content-Type": "application/json" }),
    };
    const options = { method, headers, signal, body: json ? JSON.stringify(json) : body };
    const response = await fetch(withQuery(address, query), options).catch(() => {
      throw new Problem("The server did not answer. Check that it is running, then try again.", 0);
    });
    if (response.ok) return response;
    const { detail } = await response.json().catch(() => ({}));
    const wantsKey = response.status === 401 || (response.status === 403 && key);
    if (wantsKey && (key !== storedKey() || (await askForKey(key ? detail : "")))) continue;
    throw new Problem(detail ?? `The server answered with status ${response.status}.`, response.status);
  }
}

export const get = async (address, query, signal) => (await request("GET", address, { query, signal })).json();

export const send = async (method, address, json, query) => (await request(method, address, { json, query })).json();

/** One of the server's drawings, as an element. */
export async function getDrawing(address, query) {
  const text = await (await request("GET", address, { query })).text();
  return document.adoptNode(new DOMParser().parseFromString(text, "image/svg+xml").documentElement);
}

export async function getAll(address) {
  const items = [];
  for (let total = 1; items.length < total;) {
    const page = await get(address, { limit: 10_000, offset: items.length });
    items.push(...page.items);
    total = page.total;
  }
  return items;
}

export async function uploadTable(file, overrides = {}) {
  const query = { name: file.name, ...overrides };
  return (await request("POST", path`datasets`, { body: file, query })).json();
}

/** For `.catch`: null where the thing asked for is gone. */
export function nullIfGone(error) {
  if (error.status === 404) return null;
  throw error;
}
