// What to tell a user whose bundler has inlined this package. It must import nothing.

export const BUNDLED =
  "hive-node was bundled, which left its addon behind. Mark hive-node as external in your " +
  "bundler (for esbuild, --external:hive-node), and ship node_modules/hive-node with the bundle.";

// The package is CommonJS, so only an ES module bundle lacks this.
if (typeof __dirname === "undefined") throw new Error(BUNDLED);
