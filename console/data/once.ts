import { useRef } from "react";

/** A second call while the first is under way shares its answer. A double click is quicker than the page can redraw. */
export function useOnce<Input extends unknown[], Result>(
  action: (...input: Input) => Promise<Result>,
): (...input: Input) => Promise<Result> {
  const underWay = useRef<Promise<Result>>(undefined);
  return (...input) => {
    underWay.current ??= action(...input).finally(() => {
      underWay.current = undefined;
    });
    return underWay.current;
  };
}

/** @deprecated `api` keeps its keys by itself. */
export function useRepeatable<Input, Result>(
  send: (input: Input) => Promise<Result>,
): (input: Input) => Promise<Result> {
  return send;
}
