// Runs before the page's own scripts. Exposes `__trailhound`, which reports activity, acts and serializes.
(() => {
  const MAX_AWAITED_TIMER_MS = 3000;
  const MAX_REPEATS = 2;
  const SCROLL_STEP_RATIO = 0.8;
  const OMITTED_TAGS = ["script", "noscript"];
  const { setTimeout, clearTimeout, setInterval, clearInterval, requestAnimationFrame, requestIdleCallback } = window;
  const now = performance.now.bind(performance);

  // A clock, a carousel or a heartbeat never ends. So a node or a timer counts as activity only MAX_REPEATS
  // times, until the document grows again or an action runs.
  let repeatCounts = new Map();
  const countRepeat = (key) => repeatCounts.set(key, (repeatCounts.get(key) ?? 0) + 1).get(key);
  let activeAt = now();
  let maxElementCount = 0;
  let growthCount = 0;
  let version = 0;

  const roots = [document];
  const selectAll = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);
  const CONTENT_SELECTOR = "*:not(script, link, meta, style, img, iframe)";
  let hasAddedNodes = false;
  const changedNodes = new WeakSet();
  const observer = new MutationObserver((mutations) => {
    version++;
    for (const { target, addedNodes, removedNodes } of mutations) {
      hasAddedNodes ||= addedNodes.length > 0;
      if (removedNodes.length) changedNodes.add(target);
    }
    for (const target of new Set(mutations.map((mutation) => mutation.target))) {
      if (countRepeat(target) <= MAX_REPEATS) activeAt = now();
    }
  });
  const observe = (root) => observer.observe(root, { childList: true, characterData: true, subtree: true });
  observe(document);
  const { attachShadow } = Element.prototype;
  const shadowRoots = new WeakMap(); // Unlike `shadowRoot`, this has the closed ones too.
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    shadowRoots.set(this, root);
    roots.push(root);
    observe(root);
    return root;
  };
  const detectGrowth = () => {
    const elementCount = hasAddedNodes ? selectAll(CONTENT_SELECTOR).length : 0;
    hasAddedNodes = false;
    if (elementCount <= maxElementCount) return;
    [maxElementCount, activeAt, repeatCounts] = [elementCount, now(), new Map()];
    growthCount++;
  };

  const timers = new Map();
  const wrapTimer = (setTimer, isInterval) => (callback, ms, ...rest) => {
    if (typeof callback !== "function") return setTimer(callback, ms, ...rest);
    const delay = Number(ms) || 0;
    const key = `${delay} ${Function.prototype.toString.call(callback).slice(0, 200)}`;
    const id = setTimer(function (...parameters) {
      if (!isInterval) timers.delete(id);
      if (countRepeat(key) <= MAX_REPEATS) activeAt = now();
      return callback.apply(this, parameters);
    }, ms, ...rest);
    timers.set(id, { key, delay, maxRepeats: isInterval ? 1 : MAX_REPEATS });
    return id;
  };
  window.setTimeout = wrapTimer(setTimeout, false);
  window.setInterval = wrapTimer(setInterval, true);
  window.clearTimeout = (id) => { timers.delete(id); clearTimeout(id); };
  window.clearInterval = (id) => { timers.delete(id); clearInterval(id); };

  let watchesScrolling = false;
  const { addEventListener } = EventTarget.prototype;
  EventTarget.prototype.addEventListener = function (type, ...rest) {
    watchesScrolling ||= type === "scroll";
    return addEventListener.call(this, type, ...rest);
  };
  const { observe: observeIntersection } = IntersectionObserver.prototype;
  IntersectionObserver.prototype.observe = function (target) {
    watchesScrolling = true;
    return observeIntersection.call(this, target);
  };

  const waitForFrame = () => new Promise((resolve) => { requestAnimationFrame(resolve); setTimeout(resolve, 200); });
  const isDisplayed = (element) => element.checkVisibility({ visibilityProperty: true })
    || getComputedStyle(element).display === "contents";

  // Returns a deep copy of `node` with shadow trees and slots flattened as they are displayed.
  // The copy belongs to `inertDocument`, so it loads no resources.
  const cloneFlattened = (node, inertDocument, isIncluded) => {
    const clone = inertDocument.importNode(node, false);
    if (clickTargets.has(node)) clone.setAttribute("data-trailhound-clicked", "");
    if (isIncluded === isShown && isIdleIndicator(node)) return inertDocument.createTextNode("");
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    for (const child of assigned.length ? assigned : (shadowRoots.get(node) ?? node.shadowRoot ?? node).childNodes) {
      if (isIncluded(child)) clone.appendChild(cloneFlattened(child, inertDocument, isIncluded));
    }
    return clone;
  };
  const cloneDocument = (isIncluded) => document.documentElement
    && cloneFlattened(document.documentElement, document.implementation.createHTMLDocument(), isIncluded);
  const isStored = (node) => !OMITTED_TAGS.includes(node.localName)
    || (node.localName === "script" && node.type.includes("json"));
  const isShown = (node) => !(node instanceof Element) || isDisplayed(node);
  // A loading indicator that has done its job is often emptied or made transparent instead of being removed.
  const isIdleIndicator = (node) => {
    if (!(node instanceof HTMLElement) || node.childElementCount) return false;
    const name = `${node.id} ${node.className}`;
    if (!/load|spinner|skeleton/i.test(`${name} ${node.textContent.slice(0, 20)}`)) return false;
    const isEmpty = node.offsetHeight === 0 && (!/spinner|skeleton/i.test(name) || changedNodes.has(node));
    return isEmpty || !node.checkVisibility({ opacityProperty: true });
  };
  const initialUrl = location.href;

  const clickTargets = new WeakSet();
  const clickCounts = new WeakMap();
  const isClickable = (element) => element instanceof Element && isDisplayed(element)
    && !element.closest(":disabled, [disabled], [aria-disabled=true], .disabled");

  const getRemainingScroll = (element) => element.scrollHeight - element.clientHeight - element.scrollTop;
  const listScrollers = () => [
    ...selectAll("*:not(html, textarea, select, pre, nav, nav *)").filter((element) => element.clientHeight > 0
      && element !== document.scrollingElement && element.scrollHeight > element.clientHeight + 1
      && /auto|scroll/.test(getComputedStyle(element).overflowY)),
    document.scrollingElement,
  ].filter(Boolean);
  const scrollBy = (element, distance) => {
    const previous = element.scrollTop;
    element.scrollTo({ top: previous + distance, behavior: "instant" });
    return Math.abs(element.scrollTop - previous) >= 1;
  };
  const waitForScrollHandlers = async () => { await waitForFrame(); await waitForFrame(); };

  Object.defineProperty(window, "__trailhound", {
    value: Object.freeze({
      // Returns the fields of `DocumentState`, once the page's queued tasks have run.
      async getState() {
        await new Promise((resolve) => requestIdleCallback(resolve, { timeout: 300 }));
        detectGrowth();
        const delays = [...timers.values()]
          .filter(({ key, maxRepeats }) => (repeatCounts.get(key) ?? 0) < maxRepeats).map(({ delay }) => delay);
        const shortDelays = delays.filter((delay) => delay <= MAX_AWAITED_TIMER_MS);
        return {
          is_parsed: performance.getEntriesByType("navigation")[0]?.domContentLoadedEventStart !== 0,
          idle_seconds: (now() - activeAt) / 1000,
          has_short_timer: shortDelays.length > 0,
          next_timer_seconds: delays.length ? delays.reduce((a, b) => Math.min(a, b)) / 1000 : null,
          has_any_timer: timers.size > 0,
          growth_count: growthCount,
          version,
        };
      },
      // Returns the document as HTML, or null if that is longer than `maxLength`.
      serializeHtml(maxLength) {
        const root = cloneDocument(isStored);
        // After client-side routing, relative links resolve against the new URL.
        if (root && location.href.split("#")[0] !== initialUrl.split("#")[0] && !root.querySelector("base[href]")) {
          const base = Object.assign(root.ownerDocument.createElement("base"), { href: document.baseURI });
          root.querySelector("head")?.prepend(base);
        }
        const html = root?.outerHTML ?? "";
        return html.length > maxLength ? null : `<!DOCTYPE html>${html}`;
      },
      // Returns the HTML of the displayed elements only, cut at `maxLength`.
      serializeDisplayed: (maxLength) => (cloneDocument(isShown)?.outerHTML ?? "").slice(0, maxLength),
      getTextLength: () => document.body?.innerText.length ?? 0,
      // Returns the number of `elements` that can be clicked. With `clicks`, clicks the least clicked of them.
      click(elements, clicks) {
        elements.forEach((element) => element instanceof Element && clickTargets.add(element));
        const getCount = (element) => clickCounts.get(element) ?? 0;
        const candidates = elements.filter(isClickable)
          .filter((element) => !(getCount(element) && element.getAttribute("aria-expanded") === "true"));
        const match = candidates.toSorted((a, b) => getCount(a) - getCount(b))[0];
        if (!match || !clicks) return candidates.length;
        clickCounts.set(match, getCount(match) + 1);
        [activeAt, repeatCounts] = [now(), new Map()];
        // A selector often names the wrapper of the control, which a pointer would hit.
        const controls = match.querySelectorAll("a, button, input");
        const target = controls.length === 1 && !match.matches("a, button") ? controls[0] : match;
        target.closest("a[target]")?.removeAttribute("target");
        // Events are dispatched directly, so that an overlay such as a cookie notice cannot intercept them.
        for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
          target.dispatchEvent(new PointerEvent(type, { bubbles: true, cancelable: true, composed: true, view: window }));
        }
        return candidates.length;
      },
      // Scrolls the first scroller that has not ended by less than its height, so that a virtualised list
      // shows every row. Returns whether it moved.
      async scrollStep() {
        const scroller = listScrollers().find((element) => {
          if (getRemainingScroll(element) < 1) return false;
          if (element !== document.scrollingElement) element.scrollIntoView({ block: "nearest", behavior: "instant" });
          return scrollBy(element, Math.min(element.clientHeight, innerHeight) * SCROLL_STEP_RATIO);
        });
        if (scroller) repeatCounts = new Map();
        await waitForScrollHandlers();
        return Boolean(scroller);
      },
      // Leaves the end of each scroller and returns to it. A page that is too short to scroll gets the event.
      async scrollToEndAgain() {
        [activeAt, repeatCounts] = [now(), new Map()];
        const scrollers = listScrollers();
        for (const direction of [-1, 1]) {
          for (const element of scrollers) scrollBy(element, direction * element.clientHeight * SCROLL_STEP_RATIO);
          await waitForScrollHandlers();
        }
        document.dispatchEvent(new Event("scroll", { bubbles: true }));
      },
      // Jumps to the end of each scroller. Returns null if no script watches that, or else whether text appeared.
      async probeScrolling() {
        if (!(watchesScrolling || window.onscroll || document.onscroll)) return null;
        const getText = () => document.body?.textContent ?? "";
        const [text, elementCount] = [getText(), selectAll(CONTENT_SELECTOR).length];
        const hasPanelMoved = listScrollers()
          .filter((element) => scrollBy(element, element.scrollHeight) && element !== document.scrollingElement).length > 0;
        document.dispatchEvent(new Event("scroll", { bubbles: true }));
        await waitForScrollHandlers();
        await new Promise((resolve) => setTimeout(resolve, 50));
        return getText() !== text && (hasPanelMoved || selectAll(CONTENT_SELECTOR).length > elementCount + 2);
      },
    }),
  });
})();
