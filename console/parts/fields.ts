/** A form's fields as the browser has them, whether or not React controls them. */

export type Field = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

const TICKED = "on";
/** A field that holds a secret must have one of these names, or what is typed in it is kept in the tab's storage. */
const SECRET_NAMES = ["secret", "password", "token", "key", "auth_header"];

export function isField(element: unknown): element is Field {
  return (
    element instanceof Element &&
    element.matches("textarea:not([readonly]), select, input:not([readonly], [type=file], [type=hidden], [type=radio])")
  );
}

export function fieldsOf(form: HTMLFormElement): Field[] {
  return [...form.elements].filter(isField);
}

export function labelOf(field: Field): string {
  return field.labels?.[0]?.textContent?.replace(/ \*$/, "") || field.ariaLabel || field.name;
}

export function nameOf(field: Field): string {
  return field.name || labelOf(field);
}

export function isSecret(field: Field): boolean {
  return SECRET_NAMES.includes(field.name) || field.type === "password";
}

function isCheckbox(field: Field): field is HTMLInputElement {
  return field.type === "checkbox";
}

export function asText(value: string | number | boolean | null | undefined): string {
  return value === true ? TICKED : value === false ? "" : String(value ?? "").replace(/\r\n?/g, "\n");
}

export function read(field: Field): string {
  return asText(isCheckbox(field) ? field.checked : field.value);
}

export function inWords(field: Field, value: string): string {
  if (isCheckbox(field)) return value ? "on" : "off";
  const option = field instanceof HTMLSelectElement && [...field.options].find((each) => each.value === value);
  return value ? `“${option ? option.text : value.replaceAll("\n", ", ")}”` : "empty";
}

/** As if typed, so that React hears of it. False if a menu has no such choice yet. */
export function write(field: Field, value: string): boolean {
  if (read(field) === value) return true;
  if (field instanceof HTMLSelectElement && ![...field.options].some((option) => option.value === value)) return false;
  if (isCheckbox(field)) field.click();
  else {
    // React takes no notice of a value that is set through the element's own property.
    Reflect.set(Object.getPrototypeOf(field), "value", value, field);
    field.dispatchEvent(new Event("change", { bubbles: true }));
  }
  return true;
}
