export const scheduleOperations = {};
