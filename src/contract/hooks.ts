export const hookOperations = {};
