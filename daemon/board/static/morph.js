// Brings the page up to date in place. An element that stays keeps its focus, scroll position and typed text.

const keyOf = (node) => node.dataset?.key;

export function morph(old, fresh) {
  const wanted = [...fresh.childNodes];
  const keys = new Set(wanted.map(keyOf));
  const keyed = new Map();
  // Removing first means that the rest need not move: a moved element loses its focus.
  for (const node of [...old.childNodes].filter(keyOf)) {
    if (keys.has(keyOf(node))) keyed.set(keyOf(node), node);
    else node.remove();
  }
  let cursor = old.firstChild;
  for (const node of wanted) {
    const fits = cursor && !keyOf(cursor) && cursor.nodeName === node.nodeName;
    const kept = keyOf(node) ? keyed.get(keyOf(node)) : fits && cursor;
    while (kept && keyOf(node) && !keyOf(cursor)) cursor = removeAndAdvance(cursor);
    if (kept && kept === cursor) cursor = cursor.nextSibling;
    else old.insertBefore(kept || node, cursor);
    if (kept) update(kept, node);
  }
  while (cursor) cursor = removeAndAdvance(cursor);
}

function removeAndAdvance(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else if (!("keep" in old.dataset && "keep" in fresh.dataset)) {
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    morph(old, fresh);
  }
}
