/**
 * A press acts once, on what the person saw. A control is held for a moment when it appears, moves or changes its
 * words, and so is whatever lies under a click. It looks held and takes no pointer (see styles.css). The keyboard is
 * not held, as the focus stays on what it was on.
 */

/** Longer than a double click, and than it takes to stop a hand that is on its way. */
const HELD_FOR_MS = 700;
const LEAST_MOVE_PX = 4;
/** A browser gives a tap to a control that is merely near it. */
const REACH_PX = { touch: 24, mouse: 4 };

const CONTROLS = "button, .mantine-Checkbox-root, .mantine-Switch-root";
/** These change nothing, so they are only kept from the second half of a double click. */
const HARMLESS = "a[href], select";

const lastSeen = new WeakMap<Element, { x: number; y: number; words: string | null }>();
const holds = new WeakMap<Element, number>();
let lastClick: { x: number; y: number; reach: number; at: number; target: Element } | undefined;

export function guardPresses(): void {
  new MutationObserver(holdWhatChanged).observe(document.body, { subtree: true, childList: true, characterData: true });
  new ResizeObserver(holdWhatChanged).observe(document.body);
  // What the person moves, or has watched glide into place, is no surprise.
  for (const type of ["scroll", "transitionend"]) addEventListener(type, () => void changedControls(), true);
  addEventListener("click", onClick, true);
  addEventListener("mousedown", keepFocusThroughSecondClick, true);
  addEventListener("keydown", ignoreRepeatedEnter, true);
}

function onClick(event: MouseEvent): void {
  const target = (event.target as Element).closest(`${CONTROLS}, a[href]`);
  const isByPointer = event.detail > 0;
  if (!target || !isByPointer) return;
  const reach = (event as PointerEvent).pointerType === "touch" ? REACH_PX.touch : REACH_PX.mouse;
  lastClick = { x: event.clientX, y: event.clientY, reach, at: performance.now(), target };
  holdWhatIsUnderClick();
}

/** It falls through the held control, and would take the focus to whatever is behind. */
function keepFocusThroughSecondClick(event: MouseEvent): void {
  if (!lastClick || (event.target as Element).closest("input, textarea, select")) return;
  const { x, y, reach, at } = lastClick;
  if (performance.now() - at < HELD_FOR_MS && Math.hypot(event.clientX - x, event.clientY - y) <= reach)
    event.preventDefault();
}

function ignoreRepeatedEnter(event: KeyboardEvent): void {
  if (event.repeat && event.key === "Enter" && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
}

function holdWhatChanged(): void {
  // A press that has begun was aimed at what was there.
  for (const control of changedControls()) if (!control.matches(":active")) hold(control, HELD_FOR_MS);
  holdWhatIsUnderClick();
}

/** Those that are not as they were at the last call. */
function changedControls(): Element[] {
  return [...document.querySelectorAll(CONTROLS)].filter((control) => {
    const { x, y } = control.getBoundingClientRect();
    const before = lastSeen.get(control);
    const words = control.textContent;
    if (before?.words === words && Math.hypot(x - before.x, y - before.y) < LEAST_MOVE_PX) return false;
    lastSeen.set(control, { x, y, words });
    return true;
  });
}

function holdWhatIsUnderClick(): void {
  if (!lastClick) return;
  const { x, y, reach, at, target } = lastClick;
  const remaining = at + HELD_FOR_MS - performance.now();
  if (remaining <= 0) return;
  const under = [...document.querySelectorAll(`${CONTROLS}, ${HARMLESS}`)].filter((control) => {
    const { left, right, top, bottom } = control.getBoundingClientRect();
    return x > left - reach && x < right + reach && y > top - reach && y < bottom + reach;
  });
  for (const control of under) {
    const isSameLink = control === target && control.matches(HARMLESS);
    if (!isSameLink) hold(control, remaining);
  }
}

/** Holds may overlap, and the last to end lets go. */
function hold(control: Element, ms: number): void {
  const count = (change: number): void => {
    const now = (holds.get(control) ?? 0) + change;
    holds.set(control, now);
    control.toggleAttribute("data-held", now > 0);
  };
  count(1);
  setTimeout(count, ms, -1);
}
