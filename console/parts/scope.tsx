import { createContext, type ReactNode, useContext } from "react";

/** Where on the page something is, so that a draft comes back to the form that it was typed in and to no other. */
const Place = createContext({ names: "", isKnown: false });

/** Says what the forms in it are about. */
export function Scope({ name, children }: { name: string; children: ReactNode }): ReactNode {
  const { names } = useContext(Place);
  return <Place value={{ names: `${names}${name} > `, isKnown: true }}>{children}</Place>;
}

/** For a list, whose entries cannot be told apart until each has a scope of its own. */
export function Unscoped({ children }: { children: ReactNode }): ReactNode {
  return <Place value={{ ...useContext(Place), isKnown: false }}>{children}</Place>;
}

export function useScope(): string | undefined {
  const { names, isKnown } = useContext(Place);
  return isKnown ? names : undefined;
}
