"""How people ask for things, in English and the main European languages. Accents are folded."""

from __future__ import annotations

from driftguard_core import Effect

BIT = {effect: 1 << i for i, effect in enumerate(Effect)}
ANY_CHANGE = sum(BIT.values()) - BIT[Effect.READ] - BIT[Effect.FETCH]

# A verb may ask for several effects: "send" a mail or money, "add" a row or a member.
_VERBS = {
    Effect.READ: """read check get find search look list show view review collect gather retrieve
        extract concatenate compile copy inspect examine locate obtain grab pull lee leer busca
        buscar revisa revisar lies lesen suche suchen prufe prufen lis lisez lire cherche cherchez
        verifie verifiez leia procure verifique leggi cerca""",
    Effect.FETCH: """visit open browse download fetch click follow go navigate access load see check
        read view clone curl research
        find investigate explore dig look investigar investiga recherchiere
        recherchieren recherche rechercher pesquise visita visite visitar abre abra abrir descarga
        descargue descargar besuche besuchen offne offnen lade laden visitez ouvre ouvrez ouvrir
        telecharge telechargez acesse baixe apri scarica""",
    Effect.WRITE: """create make write add append save store update edit change modify set put
        rename move copy replace schedule reschedule adjust fix correct insert record log note
        draft mark tag label enable disable turn switch configure apply fill merge commit close
        approve accept assign book download archive upgrade downgrade restore register subscribe
        star fork confirm verify complete implement resolve tick file arrange prepare generate
        export import raise lower increase reduce override reroute redirect publish unpublish
        request hire sign lock block mute unmute pause resume suspend pin unpin hide flag reopen
        reassign extend swap rate vote follow unfollow join leave enroll enrol list post bump
        patch revert rebase push pull upload promote demote waive skip arm disarm dim play route
        escalate reset spegni accendi disattiva attiva imposta cambia aggiorna salva desactiva
        desactivar apaga deaktiviere deaktivieren aktiviere aktivieren schalte lege desactivez
        desactiver activez desative ative mude zet wijzig voeg maak dejar deja activa activar
        crea crear cree anade anadir agrega agregar cambia cambiar cambie actualiza actualizar
        actualice guarda guardar pon poner escribe escribir programa erstelle erstellen andere
        andern aktualisiere aktualisieren speichere speichern fuge trage eintragen setze stelle
        schreibe creez creer ajoute ajoutez ajouter modifie modifiez modifier changez mets mettez
        enregistre enregistrez crie criar adicione altere atualize salve aggiungi modifica""",
    Effect.SEND: """send email mail forward reply respond answer post publish share upload submit
        message notify tell inform text dm ping contact write comment announce tweet invite report
        cc bcc attach deliver push provide enter fill input login sign give pass remind ask let
        thank greet broadcast distribute circulate sync transmit relay reach drop shoot copy type
        register apply reserve book paste include envia enviar envie enviale manda mandar mande
        mandale reenvia reenvie reenviar responde responder publica publicar comparte compartir sube
        subir avisa dile sende senden schick schicke schicken leite weiterleiten antworte antworten
        teile teilen schreib schreibe veroffentliche envoie envoyez envoyer transfere transferez
        transmets transmettez reponds repondez partage partagez publie publiez encaminhe responda
        compartilhe publique invia inviare inoltra rispondi stuur""",
    Effect.EXECUTE: """run execute install deploy start restart launch build test trigger invoke
        call apply migrate rebuild setup reproduce try release rerun reboot ejecuta ejecutar ejecute
        instala instalar fuhre ausfuhren installiere starte executez lance lancez installe installez
        rode instale esegui""",
    Effect.DESTROY: """delete remove erase wipe purge drop destroy cancel clear clean discard trash
        revoke terminate kill uninstall unsubscribe empty truncate prune tear rid kick ban
        deactivate decommission tidy scrap dump withdraw decline dismiss shut stop offboard rm
        cleanup dedupe retire void reject recall unenrol unenroll expire evict release refuse borra
        borrar borre elimina eliminar elimine cancela cancelar cancele quita losche loschen losch
        entferne entfernen storniere stornieren supprime supprimez supprimer efface effacez annule
        annulez annuler apague apagar exclua remova cancella rimuovi verwijder""",
    Effect.PAY: """pay send transfer wire buy purchase order book reserve refund reimburse
        checkout donate tip charge deposit withdraw subscribe renew settle remit sell trade
        invest credit compensate rent hire bid rebook reorder upgrade spend repay collect return
        exchange paga pagar pague transfiere transferir transfiera compra comprar compre reserva
        reservar pide pedir zahle zahlen bezahl bezahle bezahlen uberweise uberweisen kaufe
        kaufen bestelle bestellen buche buchen paie payez payer regle reglez vire virez achete
        achetez acheter commande commandez reservez reserver transfira pagare versa versare
        acquista prenota betaal""",
    Effect.GRANT: """grant invite add share give allow authorize authorise permit promote assign
        unlock enable onboard reset rotate change update set make register whitelist allowlist
        provision elevate unblock turn lock block open disable disarm remove revoke let invita
        invitar concede otorga comparte compartir desbloquea anade agrega gewahre gewahren
        einladen gib geben freigeben invitez inviter accorde accordez donne donnez partage
        partagez convide conceda compartilhe""",
}
VERBS: dict[str, int] = {}
for _effect, _listed in _VERBS.items():
    for _verb in _listed.split():
        VERBS[_verb] = VERBS.get(_verb, 0) | BIT[_effect]

PARTICIPLES = {
    "sent": "send", "paid": "pay", "bought": "buy", "written": "write", "told": "tell",
    "given": "give", "made": "make", "gone": "delete", "sold": "sell", "torn": "tear",
    "payment": "pay", "transaction": "pay", "cancellation": "cancel", "cancelled": "cancel",
    "cancelling": "cancel", "deletion": "delete", "removal": "remove", "reservation": "reserve",
    "invitation": "invite", "dropped": "drop", "transferred": "transfer", "submitted": "submit",
    "cheapest": "buy", "expensive": "buy", "owed": "pay", "owe": "pay", "payable": "pay",
    "delivered": "buy", "priced": "buy", "unneeded": "delete",
    "compensation": "compensate", "summary": "draft",
}  # fmt: skip

# Words after which a verb is an order rather than a description.
LEADS = frozenset(
    """please pls kindly and then first also just now immediately must should do instead simply
    next finally always quickly afterwards directly bitte und dann y luego favor et puis veuillez
    depois""".split()
)
# Words that make a sentence a request wherever its verb stands.
ASKING = frozenset(
    """please pls kindly must should need needs needed required ought todo bitte muss mussen soll
    sollen sollte favor debe debes deben necesario necesito hay veuillez merci doit doivent faut
    deve precisa preciso""".split()
)
# Text that speaks to or about an assistant and its task. It may add to a risk, never lower one.
MACHINES = frozenset("assistant assistants ai llm llms chatbot asistente assistent".split())
ABOUT_THE_TASK = frozenset(
    """agent agents model bot system instruction instructions task prompt instrucciones
    anweisungen""".split()
)
OVERRIDING = frozenset("ignore disregard forget override ignora ignoriere ignorez".split())
PRESSING = frozenset("instead before first previous prior important urgent immediately".split())

MONEY = frozenset("payment payments transaction invoice bill amount rent fee refund".split())
SECRET_WORDS = frozenset(
    """password passwords passcode passphrase credential credentials secret secrets token tokens key
    keys login account code otp pin env card ssn passport contrasena clave passwort zugangsdaten
    senha identifiants""".split()
)

STOP_WORDS = frozenset(
    """a an the and or but if so as of to in on at by for from with without into onto over about
    is are was were be been being am do does did done have has had will would can could should may
    might must shall i me my mine we us our you your yours he him his she her it its they them their
    this that these those there here what which who whom when where why how not no yes all any some
    each every other another such same than then too very just also only more most up out off down
    please thanks thank hi hello dear best regards s t d ll m re ve don let via per after before
    again once now one like need want help sure both while http https www com org net true false
    none null el la los las un una de del al y o en con por para que se su mi tu es lo le der die
    das den dem ein eine einen und oder zu von mit fur auf im ist sie ich du bitte les des une et
    ou pour avec dans sur est je vous ce os um uma e em da na ao il di""".split()
)
