// JSON that keeps the digits which a JavaScript number would round.

const keeping = (wanted) => (text) => {
  const plain = JSON.parse(text);
  if (JSON.stringify(plain) === text) return plain; // nothing was rounded, and looking at each value is slow
  return JSON.parse(text, (_, value, { source }) => (typeof value === "number" && wanted(value, source) ? JSON.rawJSON(source) : value));
};

/** Numbers are numbers, but for the very large ones, which stay as they were written. */
export const parse = keeping((value) => Math.abs(value) > Number.MAX_SAFE_INTEGER);

/** Every number stays as it was written: for users' data, which is only shown or sent on. */
export const parseExactly = keeping((value, source) => String(value) !== source);

export const pretty = (value) => JSON.stringify(value, null, 2);
