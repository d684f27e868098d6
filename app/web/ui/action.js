// A form that makes one call. It shows the curl command, the progress, and any refusal.

import { send } from "../api.js";
import { fill, h, newId, save } from "../lib/dom.js";
import { commands } from "./command.js";
import { valuesOf } from "./fields.js";
import { button, errorNotice, iconButton, working } from "./parts.js";
import { upload } from "./uploading.js";

/** The control that a refusal is about. The API puts a field's name first. */
function culprit(form, { message, status }) {
  const isTaken = status === 409 && /\bnamed?\b/.test(message);
  const name = isTaken ? "name" : message.match(/^[a-z_]+(\.[a-z_]+)?/)?.[0];
  return name && form.querySelector(`.field [name="${name}"]`);
}

function showError(form, error, fallback) {
  const message = Object.assign(errorNotice(error), { id: newId() });
  const control = culprit(form, error);
  if (!control) return fallback.append(message);
  control.closest(".field").append(message);
  control.closest(".field").hidden = false;
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-errormessage", message.id);
  reveal(control);
  control.focus();
}

function reveal(control) {
  for (let parent = control; (parent = parent.parentElement.closest("details"));) {
    parent.open = true;
  }
}

function clearErrors(form) {
  form.querySelectorAll(".notice.error").forEach((message) => message.remove());
  form.querySelectorAll("[aria-invalid]").forEach((it) => it.removeAttribute("aria-invalid"));
}

/**
 * `call` turns the form's values into a call, and `done` gets its answer. A call with `saveAs` is
 * downloaded. `busy` says what goes on meanwhile, and `uploads` adds a progress bar before that.
 */
export function action({ label, look = "primary", icon, content, beside, signal, ...steps }) {
  const { call, done, busy, uploads } = steps;
  const submit = button(label, null, { type: "submit", look, icon });
  const status = h(".stack.status");
  const command = commands();
  const form = h("form.stack", content, status, h(".row.submit", submit, beside), command);
  const update = () => command.show(call(valuesOf(form)));

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.ariaDisabled) return; // Not `disabled`, which would drop the keyboard's focus.
    submit.ariaDisabled = "true";
    clearErrors(form);
    fill(status, busy && working(busy));
    try {
      const made = call(valuesOf(form));
      const answer = await (uploads ? upload(made, status, busy, signal) : send(made, { signal }));
      fill(status);
      if (made.saveAs) save(answer, made.saveAs);
      done?.(answer);
    } catch (error) {
      if (!signal?.aborted) showError(form, error, fill(status));
    } finally {
      submit.ariaDisabled = null;
    }
  });
  form.addEventListener("invalid", ({ target }) => reveal(target), true);
  form.addEventListener("input", update);
  update();
  return Object.assign(form, { update });
}

/** `build` gets a function that closes the dialog, and a signal that ends when it closes. */
export function openDialog(title, build) {
  const closed = new AbortController();
  const name = h("h2", { id: newId() }, title);
  const dialog = h("dialog", { "aria-labelledby": name.id });
  const close = () => dialog.close();
  dialog.addEventListener("close", () => {
    closed.abort();
    dialog.remove();
  });
  addEventListener("hashchange", close, { signal: closed.signal });
  const header = h("header", name, iconButton("close", "Close", close));
  document.body.append(fill(dialog, header, build(close, closed.signal)));
  dialog.showModal();
  // Never on a button that destroys something.
  dialog.querySelector("input, select, .primary")?.focus();
}

/** An action in a dialog, which closes once it has succeeded. */
export function ask(title, { dismiss = "Cancel", done, ...rest }) {
  openDialog(title, (close, signal) => {
    const finish = (answer) => {
      close();
      done?.(answer);
    };
    return action({ ...rest, signal, done: finish, beside: button(dismiss, close) });
  });
}

export function askToDelete(name, consequence, path, done) {
  const call = () => ({ method: "DELETE", path });
  const content = h("p", `${consequence} This cannot be undone.`);
  ask(`Delete ${name}?`, { label: "Delete", look: "danger", content, call, done });
}
