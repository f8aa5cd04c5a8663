// Turns the size of a kernel's buffer from C++ into TypeScript. The compiler gives the value of each constant.

/** Where an expression stands. */
export interface Scope {
  /** All the C++ of the module, in which functions are looked up. */
  readonly sources: string;
  /** The value of a constant expression of C++, or a stand-in for it. */
  constant(expression: string): string;
  /** The TypeScript of each function that a size has called, by its name. */
  readonly functions: Record<string, string>;
}

export const camelCase = (name: string): string =>
  name.replace(/_(.)/g, (_, next: string) => next.toUpperCase());

const TOKEN =
  /sizeof\([^()]+\)|[A-Za-z_][\w:]*(?:(?:\.|->)\w+)?\(?|0x[\da-f]+u?|\d+u?|[<>=!]=|<<|>>|&&|\|\||\S/g;
/** These mean the same in both languages. A size is worked out in doubles, so it never wraps at 2^32. */
const OPERATORS = new Set('+ - * % ( ) , ? : < > <= >= << && || !'.split(' '));
const BUILT_IN: Record<string, string> = {
  '==': '===',
  '!=': '!==',
  'std::min(': 'Math.min(',
  'std::max(': 'Math.max(',
};
const DIVISIONS: Record<string, string> = { ceil_div: 'Math.ceil', floor_div: 'Math.floor' };

/** `variables` gives the TypeScript for each name that is no constant. */
export function translate(expression: string, variables: ReadonlyMap<string, string>, scope: Scope): string {
  const tokens = (expression.match(TOKEN) ?? []).map((token) => {
    if (OPERATORS.has(token)) return token;
    if (Object.hasOwn(BUILT_IN, token)) return BUILT_IN[token];
    if (/^\d/.test(token)) return String(Number(token.replace(/u$/, '')));
    if (!/^\w/.test(token)) {
      throw new Error(`The size "${expression}" cannot use ${token}. To divide, use ceil_div or floor_div.`);
    }
    if (token.endsWith('(')) return `${translateFunction(token.slice(0, -1), scope)}(`;
    const [name, field] = token.split(/\.|->/);
    const variable = variables.get(name);
    if (!variable) return scope.constant(token);
    return field ? `${variable}.${camelCase(field)}` : variable;
  });
  return tokens
    .join(' ')
    .replace(/\( /g, '(')
    .replace(/ ([),])/g, '$1');
}

function translateFunction(qualified: string, scope: Scope): string {
  const name = qualified.split('::').at(-1)!;
  const translated = camelCase(name);
  scope.functions[translated] ??= Object.hasOwn(DIVISIONS, name)
    ? `(a: number, b: number): number => ${DIVISIONS[name]}(a / b)`
    : translateDefinition(name, scope);
  return translated;
}

/** A `constexpr` function of constants and then one `return`. It takes numbers, and structs by reference. */
function translateDefinition(name: string, scope: Scope): string {
  const definition = new RegExp(`(?<=^|]] )constexpr \\w+ ${name}\\(([^()]*)\\) \\{([^{}]*)\\}`, 'gm');
  const found = [...scope.sources.matchAll(definition)];
  if (found.length !== 1) throw new Error(`A size calls ${name}, which must be one free constexpr function.`);
  const [, list, body] = found[0];
  const variables = new Map<string, string>();
  const declare = (variable: string): string => variables.set(variable, camelCase(variable)).get(variable)!;
  const parameters = [...list.matchAll(/(?:(\w+)&|\w+) (\w+)(?:,|$)/g)].map(
    ([, struct, parameter]) => `${declare(parameter)}: ${struct ?? 'number'}`,
  );
  const statements = body
    .replace(/\/\/.*/g, '')
    .split(';')
    .slice(0, -1);
  const lines = statements.map((statement) => {
    const [, constant, value] = /^\s*(?:const \w+ (\w+) =|return)\s(.+)/s.exec(statement) ?? [];
    if (!value) throw new Error(`A size calls ${name}, which may only define constants and return.`);
    const result = translate(value, variables, scope);
    return constant ? `const ${declare(constant)} = ${result};` : `return ${result};`;
  });
  return `(${parameters.join(', ')}): number => { ${lines.join(' ')} }`;
}
