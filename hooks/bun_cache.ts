// Preloaded by installed Bun hooks. Most of a hook's time is compiling, so the result is kept beside this copy.
process.getBuiltinModule("node:module").enableCompileCache?.(`${import.meta.dirname}/../cache`);
