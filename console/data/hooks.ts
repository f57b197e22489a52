import { type UseMutationResult, type UseQueryResult, useMutation, useQuery } from "@tanstack/react-query";
import { useSearchParams } from "wouter";
import type { Arguments, OperationName, Output } from "../../src/contract/operations.js";
import { api, queryClient } from "./api.js";

const USUAL_REFRESH_MS = 5000;

/** Reads an operation, and keeps reading it while the tab is in view. */
export function useApi<Name extends OperationName>(
  name: Name,
  input: Arguments<Name>,
  refreshMs: number | false = USUAL_REFRESH_MS,
): UseQueryResult<Output<Name>> {
  const call = api[name] as (input: Arguments<Name>, options: { signal: AbortSignal }) => Promise<Output<Name>>;
  return useQuery({
    queryKey: [name, input],
    queryFn: ({ signal }) => call(input, { signal }),
    refetchInterval: refreshMs,
  });
}

const ACTION_BEGUN = "wakelane-action-begun";
let refreshesUnderWay = 0;

/** Changes something, and then has everything on the page read again: a refusal, too, may mean that the page is behind. */
export function useAction<Result, Input = void>(
  change: (input: Input) => Promise<Result>,
): UseMutationResult<Result, Error, Input> {
  return useMutation({
    mutationFn: change,
    gcTime: 0,
    onMutate: () => void dispatchEvent(new Event(ACTION_BEGUN)),
    onSettled: () => void refresh(),
  });
}

/** Resolves once the page has been read again and drawn. */
export async function refresh(): Promise<void> {
  refreshesUnderWay++;
  await queryClient.invalidateQueries();
  // The library tells React in a task of its own.
  await new Promise((resolve) => setTimeout(resolve));
  refreshesUnderWay--;
}

/** Whether what changes on the page just now comes of the person's own action. */
export function isActing(): boolean {
  return refreshesUnderWay + queryClient.isMutating() > 0;
}

export function onAction(listener: () => void): () => void {
  addEventListener(ACTION_BEGUN, listener);
  return () => removeEventListener(ACTION_BEGUN, listener);
}

type SetUrlValue = (value: string | null | undefined, options?: { replace: boolean }) => void;

/** A value that lives in the URL, so that every view can be linked to and gone back to. */
export function useUrlValue(name: string): [string | undefined, SetUrlValue] {
  const [params, setParams] = useSearchParams();
  const set: SetUrlValue = (value, options) => {
    const next = new URLSearchParams(params);
    // A page belongs to the filter that it was reached under.
    if (!name.endsWith("cursor")) for (const key of params.keys()) if (key.endsWith("cursor")) next.delete(key);
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, options);
  };
  return [params.get(name) ?? undefined, set];
}
