export const workerOperations = {};
