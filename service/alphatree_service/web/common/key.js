// The bearer key. It lives in this tab's sessionStorage, and never in a URL.

const NAME = "alphatree-key";
const dialog = document.querySelector("#key-dialog");
const forget = document.querySelector("#forget-key");
let asking = null;

export const storedKey = () => sessionStorage.getItem(NAME);

/** Whether the user gave a key. Requests that are refused together share one question. */
export function askForKey(reason) {
  asking ??= new Promise((resolve) => {
    const input = dialog.querySelector("input");
    dialog.querySelector(".problem").textContent = reason;
    dialog.returnValue = "";
    dialog.onclose = () => {
      const given = dialog.returnValue === "use";
      if (given) sessionStorage.setItem(NAME, input.value.trim());
      forget.hidden = !storedKey();
      input.value = "";
      asking = null;
      resolve(given);
    };
    dialog.showModal();
  });
  return asking;
}

forget.hidden = !storedKey();
forget.onclick = () => {
  sessionStorage.removeItem(NAME);
  location.reload();
};
