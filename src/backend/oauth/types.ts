// What the consent page's routes answer. The browser imports this file too, so it imports nothing.

export interface ConsentRequest {
  /** As the client calls itself. */
  clientName: string;
  /** The host that published that name. Absent for a client that registered itself. */
  publisher?: string;
  /** Where the browser goes next, with the code. */
  returnHost: string;
  /** That host is the user's own computer, where any program could be listening. */
  isLocal: boolean;
}

export interface ConsentAnswer {
  redirectTo: string;
}
