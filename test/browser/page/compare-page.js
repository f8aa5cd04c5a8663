// Works the built comparing page in a frame, as a visitor would, and watches the thread that they share.
let page;
let blockedMs = 0;

const button = (text) =>
  [...page.querySelectorAll('button')].find((each) => each.textContent.startsWith(text) && !each.disabled);

/** Waits for a change of the page after which `find` finds something. */
function until(find) {
  return new Promise((resolve, reject) => {
    const look = () => {
      const [found, alert] = [find(), page.querySelector('p.alert:not([hidden])')];
      if (found || alert) observer.disconnect();
      if (found) resolve(found);
      else if (alert) reject(new Error(alert.textContent));
    };
    const observer = new MutationObserver(look);
    observer.observe(page, { subtree: true, childList: true, attributes: true, characterData: true });
    look();
  });
}

export async function open(address, fileUrl) {
  const content = await (await fetch(fileUrl)).blob();
  const frame = Object.assign(document.createElement('iframe'), { src: address, width: 1280, height: 800 });
  await new Promise((resolve) => {
    frame.onload = resolve;
    document.body.append(frame);
  });
  page = frame.contentDocument;
  const picker = await until(() => page.querySelector('input[type=file]'));
  // The longest gap between turns of the event loop bounds how long the page was blocked.
  let last = performance.now();
  setInterval(() => {
    blockedMs = Math.max(blockedMs, performance.now() - last);
    last = performance.now();
  }, 4);
  const chosen = new DataTransfer();
  chosen.items.add(new frame.contentWindow.File([content], 'list.csv'));
  picker.files = chosen.files;
  picker.dispatchEvent(new Event('change'));
  await until(() => page.querySelector('.tick'));
}

export async function makeLink() {
  const learner = [...page.querySelectorAll('select')].at(-1);
  learner.selectedIndex = 1;
  learner.dispatchEvent(new Event('change'));
  await until(() => page.querySelector('.terms').textContent.includes('Not which rows'));
  button('Make a link').click();
  return (await until(() => page.querySelector('#link'))).value;
}

export async function result() {
  const { textContent } = await until(() => page.querySelector('.headline'));
  // Drawing the result counts too.
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 10)));
  return { headline: textContent, blockedMs };
}

export async function agree() {
  (await until(() => button('Agree'))).click();
  return result();
}
