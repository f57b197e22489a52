const PLACES = "article, tr, section, main";

/**
 * When what has the focus goes, it passes to the nearest thing around it that is left. That is never another button,
 * which a second Enter would press.
 */
export function keepFocus(): void {
  let focused: HTMLElement | undefined;
  /** The last thing in focus outside a dialog, and what was around it. */
  let trail: HTMLElement[] = [];
  addEventListener("focusin", ({ target }) => {
    if (!(target instanceof HTMLElement)) return;
    focused = target;
    if (!target.closest("[role=dialog]")) trail = [target, ...placesAround(target)];
  });
  new MutationObserver(() => {
    if (!focused || canHaveFocus(focused) || ![document.body, focused].includes(document.activeElement as HTMLElement))
      return;
    const heir = trail.find(canHaveFocus) ?? document.querySelector("main");
    if (heir?.matches(PLACES)) heir.tabIndex = -1;
    heir?.focus({ preventScroll: true });
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["disabled"] });
}

function placesAround(element: HTMLElement): HTMLElement[] {
  const place = element.parentElement?.closest<HTMLElement>(PLACES);
  return place ? [place, ...placesAround(place)] : [];
}

function canHaveFocus(element: HTMLElement): boolean {
  return element.isConnected && !element.matches(":disabled");
}
