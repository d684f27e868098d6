// Calls to the public API. A refusal becomes an Error that carries the problem's detail.

export function signIn(key) {
  sessionStorage.setItem("zorse-key", key);
}

async function request(path, options = {}) {
  const key = sessionStorage.getItem("zorse-key");
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("Zorse cannot be reached. Is it still running?");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(problem.detail), { status: response.status });
}

export async function listModels() {
  const models = [];
  for (let more = true; more; ) {
    const after = new URLSearchParams({ after: models.at(-1)?.name ?? "" });
    const page = await (await request(`models?${after}`)).json();
    models.push(...page.data);
    more = page.has_more;
  }
  return models;
}

export async function translate(fields, signal) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return (await request("translate", { method: "POST", body, signal })).blob();
}
