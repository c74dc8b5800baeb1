/** Finds what code does with a value: which properties it reads, and whether it calls, changes or hands on the last. */
import type { AnyNode, MemberExpression, Pattern, Property } from "npm:acorn@8.19.2";

export interface Use {
  /** A free name; `this`; or `.constructor`, for the class of any object other than `this`. */
  root: string;
  /** The keys that follow the root. Null is a computed one, which could be any. */
  path: (string | null)[];
  /** `look` needs only the value's identity or type. After `escape`, anything may happen to the value. */
  action: "look" | "escape" | "call" | "new" | "write";
  /** The span of the expression. */
  start: number;
  end: number;
}

export interface Tree {
  parents: Map<AnyNode, AnyNode>;
  /** The reads of the constant that `declarator` declares as `name`. */
  readsOf(declarator: AnyNode, name: string): AnyNode[];
}

export function keyOf(key: AnyNode, computed: boolean): string | null {
  if (key.type === "Literal") return String(key.value);
  if (key.type === "PrivateIdentifier") return `#${key.name}`;
  return key.type === "Identifier" && !computed ? key.name : null;
}

export function isWritten(node: AnyNode, { parents }: Tree): boolean {
  const parent = parents.get(node)!;
  switch (parent.type) {
    case "AssignmentExpression":
    case "AssignmentPattern":
    case "ForInStatement":
    case "ForOfStatement":
      return parent.left === node;
    case "UnaryExpression":
      return parent.operator === "delete";
    case "Property":
      return parent.value === node && parents.get(parent)!.type === "ObjectPattern";
    default:
      return ["UpdateExpression", "ArrayPattern", "RestElement"].includes(parent.type);
  }
}

/** The uses of the expression `node`, whose value is `root` followed by `path`. */
export function usesOf(node: AnyNode, root: string, path: Use["path"], tree: Tree): Use[] {
  const parent = tree.parents.get(node)!;
  const use = (action: Use["action"], keys = path) => [{ root, path: keys, action, start: node.start, end: node.end }];
  if (isWritten(node, tree)) return use("write");

  switch (parent.type) {
    case "MemberExpression": {
      const { object, property, computed } = parent as MemberExpression;
      return object === node ? usesOf(parent, root, [...path, keyOf(property, computed)], tree) : use("escape");
    }
    case "ChainExpression":
      return usesOf(parent, root, path, tree);
    case "CallExpression":
      return use(parent.callee === node ? "call" : "escape");
    case "NewExpression":
      return use(parent.callee === node ? "new" : "escape");
    case "TaggedTemplateExpression":
      return use("call");
    case "UnaryExpression":
      return use(["typeof", "!", "void"].includes(parent.operator) ? "look" : "escape");
    case "IfStatement":
    case "ConditionalExpression":
      return use(parent.test === node ? "look" : "escape");
    case "LogicalExpression":
      return use(parent.operator === "&&" && parent.left === node ? "look" : "escape");
    case "BinaryExpression": {
      const { operator, left, right } = parent;
      if (operator === "in" && right === node) return use("look", [...path, keyOf(left, true)]);
      const withNull = /^[!=]=$/.test(operator) && [left, right].some((side) => keyOf(side, true) === "null");
      return use(withNull || ["===", "!==", "instanceof"].includes(operator) ? "look" : "escape");
    }
    case "VariableDeclarator": {
      const declaration = tree.parents.get(parent)!;
      const constant = declaration.type === "VariableDeclaration" && declaration.kind === "const";
      const bind = (pattern: Pattern, keys: Use["path"]): Use[] => {
        if (pattern.type === "Identifier" && constant) {
          const reads = tree.readsOf(parent, pattern.name);
          return [...use("look", keys), ...reads.flatMap((read) => usesOf(read, root, keys, tree))];
        }
        if (pattern.type !== "ObjectPattern" || pattern.properties.some(({ type }) => type === "RestElement")) {
          return use("escape", keys);
        }
        const properties = pattern.properties as Property[];
        const inner = properties.flatMap((p) => bind(p.value as Pattern, [...keys, keyOf(p.key, p.computed)]));
        return [...use("look", keys), ...inner];
      };
      return bind(parent.id, path);
    }
    default:
      return use("escape");
  }
}
