// Reads [{text, records}] from standard input and prints the answers of each export: `node consume.js dmn|jsonlogic`.
import { json } from "node:stream/consumers";
import { DmnModdle } from "dmn-moddle";
import { evaluate, unaryTest } from "feelin";
import jsonLogic from "json-logic-js";

const feel = (text, context) => evaluate(text, context).value;

// What JSON cannot hold arrives as {number: "NaN"} or {feel: 'date("2024-01-31")'}.
const revive = (value) => (value?.number ? Number(value.number) : value?.feel ? feel(value.feel, {}) : value);
const revived = (record) => Object.fromEntries(Object.entries(record).map(([name, value]) => [name, revive(value)]));

// A decision sees only what it declares that it requires.
function decide(definitions, decision, inputs, known = {}) {
  const context = {};
  for (const { requiredInput, requiredDecision } of decision.informationRequirement ?? []) {
    const { href } = requiredInput ?? requiredDecision;
    const needed = definitions.drgElement.find(({ id }) => `#${id}` === href);
    context[needed.name] = requiredInput ? inputs[needed.name] : (known[needed.id] ??= decide(definitions, needed, inputs, known));
  }
  const logic = decision.decisionLogic;
  if (logic.$type === "dmn:LiteralExpression") return feel(logic.text, context);
  const values = logic.input.map(({ inputExpression }) => feel(inputExpression.text, context));
  const holds = ({ text }, column) => text === "-" || unaryTest(text, { ...context, "?": values[column] }).value === true;
  const matches = ({ inputEntry }) => inputEntry.every(holds);
  const results = ({ outputEntry }) => outputEntry.map(({ text }) => feel(text, context));
  if (logic.aggregation === "SUM") return logic.rule.filter(matches).reduce((sum, rule) => sum + results(rule)[0], 0);
  if (logic.hitPolicy !== "FIRST") throw new Error(`hit policy ${logic.hitPolicy}`);
  const given = results(logic.rule.find(matches));
  return given.length === 1 ? given[0] : Object.fromEntries(logic.output.map(({ name }, at) => [name, given[at]]));
}

const loaders = {
  jsonlogic: (text) => (record) => jsonLogic.apply(JSON.parse(text), record),
  async dmn(text) {
    const { rootElement, warnings } = await new DmnModdle().fromXML(text);
    if (warnings.length) throw new Error(warnings[0].message);
    const inRecord = rootElement.drgElement.some(({ name }) => name === "record");
    return (record) => decide(rootElement, rootElement.drgElement.at(-1), inRecord ? { record } : record);
  },
};

const answers = [];
for (const { text, records } of await json(process.stdin)) {
  const answer = await loaders[process.argv[2]](text);
  answers.push(records.map((record) => answer(revived(record))));
}
console.log(JSON.stringify(answers));
