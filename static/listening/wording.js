// The scripts' messages, in the study's language. app/listening/visit.py chooses them.

export const wording = JSON.parse(document.querySelector("meta[name=wording]").content);
