import { connect } from "node:net";

const [port, pass] = process.env.CLAWTRIAGE_GUARD.split(":");

// ask rejects unless the supervisor allows the call. With no call, it reports that the guard has loaded.
function ask(call) {
  return new Promise((allow, refuse) => {
    let text = "";
    const socket = connect(Number(port), "127.0.0.1");
    socket.setEncoding("utf8");
    socket.setTimeout(60_000, () => socket.destroy());
    socket.on("data", (part) => (text += part));
    socket.on("error", () => {}); // close follows
    socket.on("close", () => {
      let answer = { reason: "Refused by clawtriage's guard: it did not answer" };
      try {
        answer = JSON.parse(text);
      } catch {}
      answer.allow === true ? allow() : refuse(new Error(answer.reason));
    });
    socket.write(JSON.stringify({ pass, ...call }));
  });
}
