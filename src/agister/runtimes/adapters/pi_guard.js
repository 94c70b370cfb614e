// A Pi extension. Pi's file tools take any path, so this holds them to the permission plan.
import { existsSync, lstatSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

const plan = JSON.parse(process.env.AGISTER_PI_PLAN);
const root = realpathSync.native(plan.root);

// The spellings that Pi accepts.
function absolute(given) {
  const path = given.replace(/^@/, "").replace(/^~(?=\/|$)/, homedir);
  return resolve(root, path.startsWith("file://") ? fileURLToPath(path) : path);
}

// Throws on a link to nothing, and Pi then blocks the call.
function real(path) {
  if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync.native(path);
  return join(real(dirname(path)), basename(path));
}

function objection({ toolName, input }) {
  if (!plan.tools.includes(toolName)) return `Not permitted: the tool ${toolName}`;
  const writes = toolName === "write" || toolName === "edit";
  if (toolName === "bash" || plan.granted.includes(writes ? "host.write" : "host.read")) return;
  const path = absolute(input.path || ".").replace(/[^\S\t-\r]/g, " ");
  const parts = relative(root, real(path)).split(sep);
  const holds = (folder) => relative(real(folder), real(path)).split(sep)[0] !== "..";
  const isGiven = !writes && plan.reads.some(holds);
  if (parts[0] === ".." && !isGiven) return `Not permitted: ${path} is outside the worktree`;
  if (writes && parts.some((part) => part.toLowerCase() === ".git")) {
    return `Not permitted: ${path} belongs to git`;
  }
  // Pi would go on to try similar names, which have not been checked.
  if (!writes && !existsSync(path)) return `No such file: ${path}`;
  input.path = path;
}

export default function (pi) {
  pi.on("tool_call", (call) => {
    const reason = objection(call);
    return reason ? { block: true, reason } : undefined;
  });
}
