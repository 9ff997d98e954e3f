import { acting, card, faint, h, heading } from "../dom.js";

export default function signIn(again) {
  const wasRefused = sessionStorage.getItem("token") !== null;
  const input = h("input", { type: "password", id: "token", required: true, autofocus: true, autocomplete: "off", pattern: "[ -~]+" });
  const onsubmit = acting(() => {
    sessionStorage.setItem("token", input.value.trim());
    return again();
  });
  return h("div", { class: "narrow" }, heading(null, "Sign in"), card(null,
    h("form", { class: "stack", onsubmit },
      h("label", { for: "token" }, "Token"), input,
      wasRefused && h("p", { class: "warning", role: "alert" }, "That token is not valid, or it has expired."),
      h("button", {}, "Sign in")),
    faint("Whoever runs this server makes one with ", h("code", {}, "kgrec token USER"), ".")));
}
