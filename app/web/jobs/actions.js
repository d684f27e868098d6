// What can be done to a job, depending on where it stands.

import { path } from "../api.js";
import { h } from "../lib/dom.js";
import { minutesField } from "../train/budget.js";
import { ask, askToDelete } from "../ui/action.js";
import { button, iconButton } from "../ui/parts.js";
import { isActive, titleOf } from "./status.js";

const MORE_MINUTES = 15;

/** `changed` gets the job after an action. Without `deleted`, deleting is not offered. */
export function jobActions(job, changed, deleted) {
  const [title, trains] = [titleOf(job), job.kind === "train"];
  const post = (verb) => () => ({ method: "POST", path: path`jobs/${job.id}/${verb}` });

  const cancel = () =>
    ask(`Cancel ${title}?`, {
      label: "Cancel the job",
      dismiss: "Keep going",
      look: "danger",
      content: h("p", trains ? "It saves a checkpoint, and can be resumed." : "It can be resumed."),
      call: post("cancel"),
      done: changed,
    });
  const resume = () =>
    ask(`Resume ${title}?`, {
      label: "Resume",
      content: h(
        "p",
        trains ? "It goes on from its last checkpoint." : "It joins the queue again.",
      ),
      call: post("resume"),
      done: changed,
    });
  const trainMore = () =>
    ask(`Train ${title} more`, {
      label: "Train more",
      content: [
        h("p", "The present model keeps serving until the new one is ready."),
        minutesField(MORE_MINUTES),
      ],
      call: (budget) => ({ path: path`jobs/${job.id}/resume`, json: { budget } }),
      done: changed,
    });
  const remove = () => {
    const lost = trains
      ? "Its charts and checkpoints go. Finished models stay."
      : "Its result goes too.";
    askToDelete(`the job ${title}`, lost, path`jobs/${job.id}`, deleted);
  };

  if (isActive(job)) return [button("Cancel", cancel)];
  return [
    job.status !== "succeeded" &&
      !job.expired &&
      button("Resume", resume, { look: "primary", icon: "play" }),
    job.status === "succeeded" && trains && button("Train more", trainMore, { icon: "plus" }),
    deleted && iconButton("trash", "Delete", remove),
  ];
}
