// DOM helpers. User text is inserted only as a text node or an attribute value, never as HTML.

export const getElement = (id) => document.getElementById(id);

export function createElement(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

export const formatCount = (quantity, noun) => `${quantity} ${noun}${quantity === 1 ? "" : "s"}`;
