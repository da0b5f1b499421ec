// Throws through interpreted and optimised frames, resumes a generator, and loads the native module.
function descend(depth) { if (!depth) throw new Error("deep"); return descend(depth - 1) + 1; }
function* count() { for (let i = 0; i < 300; i++) yield i; }
for (const i of count()) try { descend(i % 5); } catch {}
setTimeout(() => require(process.argv[2]), 0);
