// Asks for the API key. Once a request succeeds with it, the page shows the view that was wanted.

import { get, signIn } from "./api.js";
import { fill, h } from "./lib/dom.js";
import { field, input } from "./ui/fields.js";
import { icon } from "./ui/icons.js";
import { button, errorNotice } from "./ui/parts.js";

export function signInView({ signal }) {
  const secret = { type: "password", autocomplete: "current-password" };
  const key = input("key", { ...secret, required: true, autofocus: true });
  const status = h(".status");

  async function onsubmit(event) {
    event.preventDefault();
    signIn(key.value.trim());
    try {
      await get("models?limit=1", signal);
    } catch (error) {
      fill(status, errorNotice(error));
      key.select();
    }
  }

  return h(
    "form.panel.sign-in",
    { onsubmit },
    h(".emblem", icon("key")),
    h("h1", "Sign in"),
    h("p.muted", "This Zorse is private. Whoever runs it can give you its key."),
    field("API key", key, "It is kept until you close this tab."),
    status,
    button("Sign in", null, { type: "submit", look: "primary" }),
  );
}
