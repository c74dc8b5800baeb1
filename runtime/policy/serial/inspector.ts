/** Reads what JavaScript hides: the variables that a function has captured, where it is, and private fields. */
import { Session } from "node:inspector";

interface Remote {
  objectId?: string;
  value?: unknown;
  unserializableValue?: string;
  description?: string;
}

type Listing = Partial<
  Record<"result" | "internalProperties" | "privateProperties", { name: string; value?: Remote }[]>
>;

/** The start of a function's parameters, counted from 0, in the code that V8 was given. */
export interface Position {
  scriptId: string;
  lineNumber: number;
  columnNumber: number;
}

const urls = new Map<string, string>();

/** A session in this process. It opens no port, and takes one request at a time. */
export class Inspector {
  readonly #session = new Session();
  /** Values pass through this object, which both sides hold. */
  readonly #box: { value?: unknown } = {};
  #boxId?: string;

  constructor() {
    this.#session.connect();
  }

  close(): void {
    this.#session.disconnect();
  }

  /** The position of a function, and its scopes from the innermost out. A native or bound function has neither. */
  async closure(closure: object): Promise<{ position: Position; scopes: Record<string, unknown>[] } | undefined> {
    const { internalProperties = [] } = await this.#list(await this.#send(closure));
    const [position, list] = ["[[FunctionLocation]]", "[[Scopes]]"]
      .map((wanted) => internalProperties.find(({ name }) => name === wanted)?.value);
    if (!position || !list) return undefined;
    const { result = [] } = await this.#list(list.objectId);
    const remotes = result.map(({ value }) => value!).filter(({ description }) => description !== "Global");
    const scopes = await this.#receive(remotes) as { object: Record<string, unknown> }[];
    return { position: position.value as Position, scopes: scopes.map(({ object }) => object) };
  }

  /** In the order in which they were added, so a base class's come first. */
  async privateFields(owner: object): Promise<{ name: string; value: unknown }[]> {
    const { privateProperties = [] } = await this.#list(await this.#send(owner));
    const fields = privateProperties.filter(({ value }) => value);
    const values = await this.#receive(fields.map(({ value }) => value!));
    return fields.map(({ name }, i) => ({ name, value: values[i] }));
  }

  /** Empty for code that was typed in or evaluated. */
  async url(scriptId: string): Promise<string> {
    type Script = { scriptId: string; url: string };
    const note = (script: Script) => urls.set(script.scriptId, script.url);
    // This takes 3 ms, but misses a script if nothing shows that it ran. The debugger misses none, and takes 20 ms.
    if (!urls.has(scriptId)) {
      (await this.#post<{ result: Script[] }>("Profiler.getBestEffortCoverage")).result.map(note);
    }
    if (!urls.has(scriptId)) {
      this.#session.on("Debugger.scriptParsed", ({ params }) => note(params));
      // Both are sent at once, so that no code runs, and perhaps pauses, while the debugger is on.
      await Promise.all([this.#post("Debugger.enable"), this.#post("Debugger.disable")]);
    }
    if (!urls.has(scriptId)) urls.set(scriptId, "");
    return urls.get(scriptId)!;
  }

  #post<T = { result: Remote }>(method: string, params?: object): Promise<T> {
    return new Promise((resolve, reject) =>
      this.#session.post(method, params, (error, reply) => error ? reject(error) : resolve(reply as T))
    );
  }

  #list(objectId: string | undefined): Promise<Listing> {
    return this.#post("Runtime.getProperties", { objectId, ownProperties: true });
  }

  async #callOnBox(functionDeclaration: string, args: Remote[] = []): Promise<Remote> {
    if (!this.#boxId) {
      const key = `weft${Math.random()}`;
      Object.defineProperty(globalThis, key, { value: this.#box, configurable: true });
      const reply = this.#post("Runtime.evaluate", { expression: `this["${key}"]` });
      this.#boxId = (await reply.finally(() => Reflect.deleteProperty(globalThis, key))).result.objectId;
    }
    const params = { objectId: this.#boxId, functionDeclaration, arguments: args };
    return (await this.#post("Runtime.callFunctionOn", params)).result;
  }

  async #send(value: object): Promise<string | undefined> {
    this.#box.value = value;
    return (await this.#callOnBox("function () { return this.value; }")).objectId;
  }

  async #receive(remotes: Remote[]): Promise<unknown[]> {
    const args = remotes.map(({ objectId, value, unserializableValue }) => ({ objectId, value, unserializableValue }));
    await this.#callOnBox("function (...values) { this.value = values; }", args);
    return this.#box.value as unknown[];
  }
}
