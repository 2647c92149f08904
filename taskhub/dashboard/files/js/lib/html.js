// Every page is built with this tag. It makes elements, never markup, so whatever is put into it stays text.
import { h } from "preact";
import htm from "../../vendor/htm.js";

export const html = htm.bind(h);
export { useEffect, useId, useLayoutEffect, useMemo, useRef, useState } from "../../vendor/preact-hooks.js";
