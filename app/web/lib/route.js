// The address holds the view and its choices, so that reloads, links and Back all work.

export function currentRoute() {
  const url = new URL(location.hash.replace(/^#\/*/, "./"), "http://page/");
  const [name, id] = url.pathname.slice(1).split("/");
  return { name: name || "translate", id, query: url.searchParams };
}

/** link("translate", { model: ["a", "b"] }) */
export function link(view, choices = {}) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(choices)) {
    for (const value of [values ?? []].flat()) query.append(name, value);
  }
  return `#/${view}${query.size ? `?${query}` : ""}`;
}

export function go(view, choices) {
  location.hash = link(view, choices);
}

/** Changes the address without showing the view anew. */
export const remember = (view, choices) => history.replaceState(null, "", link(view, choices));

export const refresh = () => dispatchEvent(new Event("hashchange"));
