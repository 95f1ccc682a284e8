// Whole sessions through Microsoft's test client. The two shaders are the same, line for line.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { describe, test } = require("node:test");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const LINE = { product: 5, first: 11, call: 12, barrier: 13, add: 16, store: 18 };
const ARGS = ["--groups", "4", "--in", "data=iota:512"];

class Session {
  static async open(context, program) {
    const session = Object.assign(new Session(), { program, output: "" });
    session.client = new DebugClient(process.env.SPIRKIT ?? "spirkit", "debug", "spirkit");
    session.client.defaultTimeout = 60_000;
    session.client.on("output", (event) => (session.output += event.body.output));
    await session.client.start();
    context.after(() => session.client.stop());
    return session;
  }

  /** Launches, sets the breakpoints and waits for the first stop. */
  async launch(breakpoints, options = {}) {
    const configured = this.client.waitForEvent("initialized").then(async () => {
      await this.breakAt(...breakpoints);
      await this.client.configurationDoneRequest();
    });
    return this.stopAfter(Promise.all([configured, this.client.launch({ program: this.program, args: ARGS, ...options })]));
  }

  async breakAt(...breakpoints) {
    const { body } = await this.client.setBreakpointsRequest({ source: { path: this.program }, breakpoints });
    assert.deepEqual(body.breakpoints.map((it) => it.verified && it.line), breakpoints.map((it) => it.line));
  }

  /** The reason, and each frame as `function:line`. */
  async stopAfter(request) {
    const [{ body }] = await Promise.all([this.client.waitForEvent("stopped"), request]);
    this.threadId = body.threadId;
    this.frames = (await this.client.stackTraceRequest({ threadId: body.threadId })).body.stackFrames;
    assert.equal(this.frames[0].source.path, this.program);
    return [body.reason, ...this.frames.map((frame) => `${frame.name}:${frame.line}`)].join(" ");
  }

  move(command) {
    return this.stopAfter(this.client.send(command, { threadId: this.threadId }));
  }

  async evaluate(expression) {
    return (await this.client.evaluateRequest({ expression, frameId: this.frames[0].id })).body;
  }

  async values(...expressions) {
    return (await Promise.all(expressions.map((it) => this.evaluate(it)))).map((it) => it.result);
  }

  async variables(variablesReference, page = {}) {
    const { body } = await this.client.variablesRequest({ variablesReference, ...page });
    return Object.fromEntries(body.variables.map((it) => [it.name, it.value]));
  }

  async finish() {
    const events = ["exited", "terminated"].map((event) => this.client.waitForEvent(event));
    const [exited] = await Promise.all([...events, this.client.continueRequest({ threadId: this.threadId })]);
    return exited.body.exitCode;
  }
}

for (const [file, globalId] of [["scale.wgsl", "id.x"], ["scale.comp", "gl_GlobalInvocationID.x"]]) {
  const program = path.join(__dirname, file);

  describe(file, () => {
    test("the client's own way to hit a breakpoint", async (context) => {
      const { client } = await Session.open(context, program);
      await client.hitBreakpoint({ program, args: ARGS }, { path: program, line: LINE.add });
      assert.equal((await client.threadsRequest()).body.threads.length, 128);
    });

    test("steps in, out, over and back", async (context) => {
      const session = await Session.open(context, program);
      assert.equal(await session.launch([], { stopOnEntry: true }), `entry main:${LINE.first}`);
      assert.equal(await session.move("next"), `step main:${LINE.call}`);
      session.threadId = 101;
      assert.equal(await session.move("stepIn"), `step scaled:${LINE.product} main:${LINE.call}`);
      assert.equal(await session.move("next"), `step scaled:${LINE.product + 1} main:${LINE.call}`);
      const [locals] = (await session.client.scopesRequest({ frameId: session.frames[0].id })).body.scopes;
      assert.deepEqual(await session.variables(locals.variablesReference), { value: "100", by: "3", product: "300" });
      assert.equal(await session.move("stepOut"), `step main:${LINE.call}`);
      assert.equal(await session.move("next"), `step main:${LINE.barrier}`);
      assert.deepEqual(await session.values("tile[i]", "tile[127] - tile[0]"), ["301", "381"]);
      assert.equal(await session.move("stepBack"), `step main:${LINE.call}`);
      assert.deepEqual(await session.values("i", "tile[i]"), ["100", file === "scale.wgsl" ? "0" : "unset"]);
      assert.equal(await session.finish(), 0);
      assert.match(session.output, /\[0\] 22, 34, 46/);
    });

    test("finds who wrote an element", async (context) => {
      const session = await Session.open(context, program);
      const stop = await session.launch([{ line: LINE.store, condition: `${globalId} == 511` }]);
      assert.equal(stop, `breakpoint main:${LINE.store}`);
      const { variablesReference, indexedVariables } = await session.evaluate("data");
      assert.equal(indexedVariables, 512);
      const page = await session.variables(variablesReference, { filter: "indexed", start: 383, count: 2 });
      assert.deepEqual(page, { "[383]": "3466", "[384]": "384" });
      const { dataId } = (await session.client.dataBreakpointInfoRequest({ variablesReference, name: "[130]" })).body;
      await session.client.setDataBreakpointsRequest({ breakpoints: [{ dataId, accessType: "write" }] });
      assert.equal(await session.move("reverseContinue"), `data breakpoint main:${LINE.store}`);
      assert.deepEqual(await session.values("i", "sum", "data[130]", "data[383]"), ["130", "1582", "1582", "383"]);
      assert.equal(await session.move("continue"), `breakpoint main:${LINE.store}`);
      assert.equal(await session.finish(), 0);
    });

    test("counts hits and logs", async (context) => {
      const session = await Session.open(context, program);
      const logged = { line: LINE.store, condition: "i % 256 == 7", logMessage: "sum of {i} is {sum}" };
      assert.equal(await session.launch([{ line: LINE.add, hitCondition: "3" }, logged]), `breakpoint main:${LINE.add}`);
      assert.deepEqual(await session.values("k", "sum", "sum@5"), ["2", "5", "35"]);
      await session.finish();
      assert.match(session.output, /^sum of 7 is 106\nsum of 263 is 3178\n/);
    });

    test("visits both sides of a race", async (context) => {
      const folder = fs.mkdtempSync(path.join(os.tmpdir(), "spirkit-"));
      context.after(() => fs.rmSync(folder, { recursive: true }));
      const racy = path.join(folder, file);
      fs.writeFileSync(racy, fs.readFileSync(program, "utf8").replace(/\w*[bB]arrier\(\);/, ""));
      const session = await Session.open(context, racy);
      assert.equal(await session.launch([]), `exception main:${LINE.add}`);
      const { body } = await session.client.exceptionInfoRequest({ threadId: session.threadId });
      assert.equal(body.exceptionId, "data-race");
      assert.deepEqual(await session.values("i", "k"), ["0", "1"]);
      assert.equal(await session.move("reverseContinue"), `exception main:${LINE.call}`);
      assert.deepEqual(await session.values("i"), ["1"]);
      assert.equal(await session.move("continue"), `exception main:${LINE.add}`);
      assert.equal(await session.finish(), 1);
    });

    test("pauses a long run, and goes on after a bad request", async (context) => {
      const session = await Session.open(context, program);
      await session.launch([], { args: ["--groups", "60000", "--in", "data=zeros:7680000"], stopOnEntry: true });
      await assert.rejects(session.client.send("stackTrace", { threadId: "one" }), /invalid type/);
      await assert.rejects(session.evaluate("data["), /expected a name or a number/);
      await session.client.continueRequest({ threadId: 1 });
      assert.match(await session.move("pause"), /^pause /);
      assert.match(await session.move("stepBack"), /^(step|entry) /);
    });
  });
}
