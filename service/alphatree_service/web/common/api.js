// Calls to the public API. Addresses are relative, so the page also works under a proxy's prefix.

import { askForKey, storedKey } from "./key.js";

/** A refusal. Its message leaves out the server's advice on fields and routes, for which the page has controls. */
class Problem extends Error {
  constructor(status, { cause, code, fixes = [] }) {
    super(cause ?? `The server answered with status ${status}.`);
    Object.assign(this, { status, code, fixes });
    /** Whether the same request may succeed later. */
    this.isPassing = [0, 401, 408, 429].includes(status) || status >= 500;
  }
}

/** A path under /v1 whose inserted parts are escaped: path`trees/${id}`. */
export const path = (parts, ...values) => "v1/" + String.raw(parts, ...values.map(encodeURIComponent));

/** A list is a parameter that is repeated. */
export function withQuery(address, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const search = new URLSearchParams(pairs.filter(([, value]) => value != null));
  return search.size ? `${address}?${search}` : address;
}

/** A browser can no longer read a chosen file once it has been changed or moved. */
export const isReadable = (file) => succeeds(file.slice(0, 1).arrayBuffer());

export const succeeds = async (promise) => (await Promise.allSettled([promise]))[0].status === "fulfilled";

/** The response, or a Problem. If a key is wanted, it asks for one and tries again. */
export async function request(method, address, { query, json, file, accept, signal } = {}) {
  for (;;) {
    const key = storedKey();
    const headers = {
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(json && { "Content-Type": "application/json" }),
      ...(accept && { Accept: accept }),
    };
    const options = { method, headers, signal, body: json ? JSON.stringify(json) : file };
    const response = await fetch(withQuery(address, query), options).catch(async () => {
      if (file && !(await isReadable(file))) throw new Error(`${file.name} has changed or moved. Choose it again.`);
      throw new Problem(0, { cause: "The server did not answer. Check that it is running." });
    });
    if (response.ok) return response;
    const problem = new Problem(response.status, await response.json().catch(() => ({})));
    const wantsKey = response.status === 401 || (response.status === 403 && key);
    if (wantsKey && (key !== storedKey() || (await askForKey(key ? problem.message : "")))) continue;
    throw problem;
  }
}

export const get = async (address, query, signal) => (await request("GET", address, { query, signal })).json();

export const send = async (method, address, json, query) => (await request(method, address, { json, query })).json();

export const sendFile = async (address, file, query) => (await request("POST", address, { file, query })).json();

/** A model without its nodes, but for the root. */
export const getModel = (id) => get(path`models/${id}`, { max_depth: 0 });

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

/** For `.catch`: null where the thing asked for is gone. */
export function nullIfGone(error) {
  if (error.status === 404) return null;
  throw error;
}
